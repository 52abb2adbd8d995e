//! Reads a `game.tw-pddl` file.
//!
//! Each file carries its own rules (a PDDL domain) and wording (a TextWorld grammar). The simulator
//! has these built in, so a file's are compared with them, apart from the known differences between
//! ALFWorld's releases. Any other file would be played wrongly, and is refused.

use mage_core::InputError;
use serde::Deserialize;

use super::{
    feedback::TASK_HEADING,
    pddl,
    problem::{Problem, Wording},
};
use crate::solo::fingerprint;

/// The hashes of the rules and of the wording, without the parts that vary.
const DOMAIN: u64 = 0x8ea5_abed_5f0f_3a85;
const GRAMMAR: u64 = 0x7bcb_a9af_ee53_aae4;

const SINKS_CLEAN: &str = "( receptacletype ?r sinktype ) ";
const HELP_ACTION: &str =
    "( :action help :parameters ( ?a - agent ) :precondition ( ) :effect ( and ( checked ?a ) ) ) ";
/// The command `help` in a grammar, without its reply.
const HELP_RULE: &str = concat!(
    r##"action help { template :: "help"; feedback :: "#help.feedback#"; "##,
    r#"grammar :: """ { "help.feedback": [ { "rhs": } ] } """; }"#,
);

#[derive(Deserialize)]
struct GameFile {
    pddl_domain: String,
    grammar: String,
    pddl_problem: String,
    solvable: Option<bool>,
}

/// Reads the text of the game file `name`. The result is `None` unless the file is marked as
/// solvable, since ALFWorld leaves such a game out.
pub fn read_game(name: &str, text: &str) -> Result<Option<Problem>, InputError> {
    let refuse = |cause| InputError(format!("{name}: {cause}"));
    let file: GameFile = serde_json::from_str(text)
        .map_err(|error| refuse(format!("it is damaged, or not an ALFWorld game file: {error}")))?;
    (file.solvable == Some(true)).then(|| file.problem().map_err(refuse)).transpose()
}

/// Removes the JSON string that begins at the last quote before `at`, and gives its value.
fn cut_string(text: &mut String, at: usize) -> Option<String> {
    let start = text[..at].rfind('"')?;
    let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<String>();
    let (value, length) = (values.next()?.ok()?, values.byte_offset());
    text.replace_range(start..start + length, "");
    Some(value)
}

/// Replaces every `old` in the text, and says whether there was any.
fn replace(text: &mut String, old: &str, new: &str) -> bool {
    let has_any = text.contains(old);
    *text = text.replace(old, new);
    has_any
}

impl GameFile {
    fn problem(&self) -> Result<Problem, String> {
        let (task, wording) = self.wording()?;
        let (mut room, start, goal) = pddl::read_problem(&self.pddl_problem)
            .map_err(|cause| format!("its pddl_problem cannot be played: {cause}"))?;
        room.wording = wording;
        Ok(Problem { room: room.into(), start, goal, task })
    }

    /// The task's sentence, and the wording of the file's release.
    fn wording(&self) -> Result<(String, Wording), String> {
        let unknown = |part: &str| {
            format!(
                "its {part} is not that of a known ALFWorld release; play it in the real \
                 simulator, through bridge/alfworld_adapter.py"
            )
        };
        let mut domain = pddl::tokens(&self.pddl_domain.to_ascii_lowercase()).join(" ");
        let sinks_clean = replace(&mut domain, SINKS_CLEAN, "");
        let has_help = replace(&mut domain, HELP_ACTION, "");
        if fingerprint(&domain) != DOMAIN {
            return Err(unknown("pddl_domain"));
        }

        let mut grammar = self.grammar.clone();
        let task = grammar.find(TASK_HEADING).and_then(|at| cut_string(&mut grammar, at));
        let task = task.and_then(|it| Some(it.strip_prefix(TASK_HEADING)?.to_owned()));
        let task = task.ok_or("its grammar states no task")?;
        let help = grammar.find("Available commands").and_then(|at| cut_string(&mut grammar, at));
        let mut grammar = grammar.split_whitespace().collect::<Vec<_>>().join(" ");
        let has_help_rule = replace(&mut grammar, HELP_RULE, "");
        let names_locations = replace(&mut grammar, "arrive at {lend.name}", "arrive at {r.name}");
        let says_put = replace(&mut grammar, "put {o} in/on {r}", "move {o} to {r}");
        let replies_put =
            replace(&mut grammar, "You put the {o.name} in/on the", "You move the {o.name} to the");
        let is_consistent = says_put == replies_put && (has_help_rule || !has_help);
        if !is_consistent || fingerprint(grammar.trim()) != GRAMMAR {
            return Err(unknown("grammar"));
        }
        // TextWorld's parser skips the line break that the reply begins with.
        let help = help.filter(|_| has_help).map(|it| it.trim_start().to_owned());
        Ok((task, Wording { names_locations, says_put, help, sinks_clean }))
    }
}
