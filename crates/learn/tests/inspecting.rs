//! What the page shows of a model's workings, with the shipped Kuhn poker models.

use std::path::Path;

use burn::tensor::Device;
use futures::executor::block_on;
use mage_core::{Opponent, Replay, Rules, Seat, Seed, Transcript};
use mage_games::kuhn::Kuhn;
use mage_learn::{NoteVocabulary, examine, play_peers};
use mage_model::{Model, SavedModel};

fn model(role: &str) -> Model {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../public/models/kuhn").join(role);
    let read =
        |name: &str| mage_model::Result::Ok(std::fs::read(folder.join(name)).ok().map(Into::into));
    SavedModel::read(read).unwrap().load(&Device::flex())
}

#[test]
fn the_probabilities_shown_are_those_that_were_sampled_from() {
    let (model, opponent) = (model("base"), Opponent::Named("random".into()));
    let replay = Replay::new(&Kuhn, Some(opponent), Rules::default(), Seat::First, Seed(5));
    let peers = block_on(play_peers(&model, &Kuhn, &replay, 2)).unwrap();
    assert_ne!(peers[0].records(), peers[1].records());
    let mut notes = 0;
    let check = |meta: &mage_core::MetaEpisode, answer: &mage_core::Answer| {
        let question = meta.question(Seed(0)).unwrap();
        let shown = block_on(examine(&model, &question, answer)).unwrap();
        assert_eq!(
            shown.prompt.concat(),
            format!("<|end|>{}", question.prompt.pieces().collect::<String>())
        );
        let said: String = shown.answer.iter().map(|token| &*token.text).collect();
        match answer {
            mage_core::Answer::Move { action, probabilities } => {
                let chance: f64 = shown.answer.iter().map(|token| token.chance).product();
                let again =
                    block_on(mage_learn::probabilities(&model, std::slice::from_ref(&question)))
                        .unwrap();
                assert_eq!(said, question.legal.unwrap()[*action]);
                assert!(
                    (chance - probabilities[*action]).abs()
                        + (again[0][1] - probabilities[1]).abs()
                        < 1e-4
                );
            }
            mage_core::Answer::Reflection(text) => {
                assert_eq!(said, format!(" {text}<|end|>"));
                // The grammar leaves no doubt of the first token or the last, and the plan is
                // mostly random.
                let chances: Vec<_> = shown.answer.iter().map(|token| token.chance).collect();
                assert!(
                    chances[0].min(chances[chances.len() - 1]) > 0.99
                        && chances.iter().any(|it| *it < 0.9)
                );
                notes += 1;
            }
        }
    };
    Transcript::of(0, &peers[0], Some(replay)).reconstruct(&Kuhn, check).unwrap();
    assert_eq!(notes, 2);
}

#[test]
fn a_tutor_s_note_is_taken_apart_into_known_phrases_and_the_rest() {
    let vocabulary = NoteVocabulary::new(&Kuhn, &model("tutored").tokenizer).unwrap();
    let note = "They bet J. I think they bluff and give up easily. I will bluff with J, check Q, call with Q, and bet K.";
    let phrases = vocabulary.read(note).unwrap().phrases;
    assert!(phrases.iter().all(|phrase| phrase.is_known));
    let plan = phrases.iter().find(|phrase| phrase.text == ", call with Q").unwrap();
    assert_eq!(
        plan.others.iter().filter(|other| **other != plan.text).collect::<Vec<_>>(),
        [", fold Q to a bet"]
    );

    let odd = note.replace(", check Q", " – naïvely");
    let phrases = vocabulary.read(&odd).unwrap().phrases;
    assert_eq!(phrases.iter().map(|phrase| &*phrase.text).collect::<String>(), format!(" {odd}"));
    let unknown: Vec<_> =
        phrases.iter().filter(|phrase| !phrase.is_known).map(|it| &it.text).collect();
    assert_eq!(unknown, [" – naïvely"]);
}

#[test]
fn a_rule_s_move_has_the_other_legal_move_as_its_alternative() {
    let vocabulary = NoteVocabulary::new(&Kuhn, &model("mage").tokenizer).unwrap();
    let note = "I saw:\nThey bet with J.\nMy plan:\nWhen I hold Q and they bet: I call.\nOtherwise I will decide as I go.";
    let phrases = vocabulary.read(note).unwrap().phrases;
    assert!(phrases.iter().all(|phrase| phrase.is_known));
    let mut others = phrases.into_iter().find(|phrase| phrase.text == " I call.").unwrap().others;
    others.sort();
    assert_eq!(others, [" I call.", " I fold."]);
}
