//! `mage-learn`: evaluating a model, and looking into its answers.

use burn::tensor::Device;
use futures::executor::block_on;
use mage_core::{
    Answer, Dice, Examination, InputError, Phrase, Question, Reading, Rules, Seats, Seed, Split,
    TokenOdds, Tutor,
    metrics::{Evaluation, Intervention, Report, Tally},
};
use mage_games::kuhn::Kuhn;
use mage_learn::{
    Asking, Error, Evaluator, Phrasebook, Respondent, decode, examine, odds, play_peers,
};
use mage_model::{Model, Session, Tokenizer};

use crate::{
    coin::Coin,
    common::{KUHN_AGENT, assert_near, folder, named},
    password::Password,
};

fn agent() -> Model {
    block_on(folder(KUHN_AGENT).load_checked(&Device::flex())).unwrap()
}

fn against(opponent: &str, intervention: Option<Intervention>) -> Evaluation {
    Evaluation {
        opponent: named(opponent),
        rules: Rules::default(),
        seats: Seats::Both,
        split: Split::Test,
        intervention,
        seed: 0,
    }
}

/// The release measured a regret of 0.028 in the third episode, and 0.117 with the memory blanked.
#[test]
fn the_agent_of_the_release_still_learns_from_its_notes() {
    let model = agent();
    let evaluate = |intervention| -> Report {
        let evaluator = Evaluator::new(&Kuhn, against("pool", intervention)).unwrap();
        let (played, mut tally) =
            (block_on(evaluator.play(&model, 0..200)).unwrap(), Tally::default());
        played.iter().for_each(|meta| tally.add_played(meta));
        let exploitability = block_on(evaluator.exploitability(&model, &played[..2])).unwrap();
        assert!(exploitability.len() == 2 && exploitability.iter().all(|&value| value > 0.0));
        assert_eq!(evaluator.forgetful_prompts(), 0);
        tally.report(evaluator.bounds())
    };
    let reports = [None, Some(Intervention::Blank)].map(evaluate);
    let regrets = reports.each_ref().map(|report| report.episodes[2].regret.unwrap().mean);
    assert_near(&regrets, &[0.028, 0.117], 0.03);
    assert_near(&[reports[0].floor.unwrap(), reports[0].ceiling.unwrap()], &[0.125, 0.325], 1e-12);
    assert!(reports[0].reflections.truthful > 0.99);
}

#[test]
fn a_move_has_the_same_probability_however_it_is_asked_for() {
    let model = agent();
    let replay = Evaluator::new(&Kuhn, against("pool", None)).unwrap().replay(0);
    let question = replay.start(&Kuhn).unwrap().question(Seed(0)).unwrap();
    let mut session = Session::new(&model.decoder);
    let mut asking = Asking::new(&model, &mut session, &question).unwrap();
    let answer = block_on(asking.advance(&model, &mut session)).unwrap().unwrap();
    assert!(!asking.forgets() && asking.written(&model).unwrap().is_empty());
    let Answer::Move { action, probabilities } = &answer else { panic!("{answer:?} is no move") };

    let again = block_on(odds(&model, std::slice::from_ref(&question))).unwrap();
    assert_near(&again[0], probabilities, 1e-4);
    let Examination { prompt, answer: tokens } =
        block_on(examine(&model, &question, &answer)).unwrap();
    assert!(prompt.concat().ends_with(&question.prompt.episode.concat()));
    let [TokenOdds { text, chance, others: _ }] = &tokens[..] else { panic!("{tokens:?}") };
    assert_eq!(*text, question.legal.unwrap()[*action]);
    assert_near(&[*chance], &[probabilities[*action]], 1e-4);

    let peers = block_on(play_peers(&model, &Kuhn, &replay, 2)).unwrap();
    assert_eq!(peers[0].task().describe(), peers[1].task().describe());
    let greedy = block_on(decode(&model, &[Tokenizer::END; 2], 3, 0.0)).unwrap();
    assert!(greedy.len() == 6 && greedy.chunks(2).all(|step| step[0] == step[1]));
}

#[test]
fn a_note_is_split_into_the_phrases_that_the_model_knows() {
    let book = Phrasebook::new(&Kuhn, &folder(KUHN_AGENT).tokenizer).unwrap();
    let note = "They bet J. I think they bluff and give up easily. I will bluff with J, check Q, \
                call with Q, and bet K.";
    let Reading { phrases, known } = book.read(note).unwrap();
    let mut spelled = String::new();
    for Phrase { text, is_known, others } in phrases {
        assert!(is_known && known.contains(&text) && others.contains(&text), "{text}");
        spelled += &text;
    }
    assert_eq!(spelled.trim(), note);
}

/// A remote policy that always takes the first move.
pub struct FirstMove;

impl Respondent for FirstMove {
    fn answer(&self, questions: &[Question]) -> Result<Vec<Answer>, InputError> {
        let answer = |question: &Question| match question.legal {
            Some(_) => Answer::Move { action: 0, probabilities: vec![1.0, 0.0] },
            None => Answer::Reflection(crate::coin::note(0, 0)),
        };
        Ok(questions.iter().map(answer).collect())
    }
}

#[test]
fn remote_and_scripted_players_meet_the_same_tasks() {
    let evaluator = Evaluator::new(&Coin, against("biased", None)).unwrap();
    let remote = block_on(evaluator.play_with(&FirstMove, 0..8)).unwrap();
    let scripted = evaluator.play_scripted(|dice: Dice| Tutor(dice), 0..8).unwrap();
    assert_eq!((remote.len(), scripted.len()), (8, 8));
    for (remote, scripted) in remote.iter().zip(&scripted) {
        assert_eq!(remote.task().describe(), scripted.task().describe());
        let last = &remote.records()[2];
        assert_eq!(last.reward() > 0.0, last.text.ends_with("It is in the left."));
    }
}

#[test]
fn the_fault_of_a_game_is_an_input_error() {
    let broken = &Password { fault: Some("the door is stuck") };
    let evaluator = Evaluator::new(broken, against("doors", None)).unwrap();
    let outcome: mage_learn::Result<_> = evaluator.play_scripted(Tutor, 0..1);
    match outcome.err().unwrap() {
        Error::Input(InputError(cause)) => assert_eq!(cause, "the door is stuck"),
        other @ (Error::Model(_) | Error::OutOfTurn(_) | Error::Diverged(_)) => panic!("{other}"),
    }
}
