use std::fs;

use crate::{Desk, copy, repository};

#[test]
fn wrong_flags() {
    let desk = Desk::new();
    for (line, words) in [
        ("eval --game chess", "unknown game \"chess\"; choose one of: kuhn, tictactoe"),
        ("eval --game kuhn --trails 5", "--trials"),
        ("eval --game kuhn --trials 0", "1..="),
        ("eval --game kuhn --episodes 0", "episodes is 0; it must be from 1 to 100"),
        ("eval --game kuhn --seat third", "first, second, both"),
        ("eval --game kuhn --device tpu", "cpu, wgpu, cuda"),
        #[cfg(not(feature = "cuda"))]
        ("eval --game kuhn --device cuda", "--features cuda"),
        ("eval --game kuhn --temperature nan", "from 0 to 10"),
        ("eval --game kuhn --opponent minimax", "choose one of: pool, conservative"),
        ("eval --game tictactoe --opponent mcts-0", "choose one of: habits"),
        ("eval --game kuhn --opponent absent.toml", "cannot read absent.toml"),
        ("eval --game kuhn --opponent opponents/tictactoe.toml", "but the game is \"kuhn\""),
        ("eval --game kuhn --transcripts opponents", "not a plain file"),
        ("eval --game kuhn --model absent", "config.json"),
        ("eval --game kuhn --model run/int8/mage --method reflexion", "no untrained baseline"),
        ("eval --game kuhn --intervene swap --memory none", "needs a memory to swap"),
        ("eval --game kuhn --intervene swap --episodes 1", "needs a memory to swap"),
        ("eval --game kuhn --plan 'I will win.'", "I will decide as I go."),
        ("eval --game kuhn --plan 'I will decide as I go.' --memory none", "--plan needs"),
        (
            "eval --game kuhn --plan 'I will decide as I go.' --model run",
            "a tutor taught this model",
        ),
        ("eval --game kuhn --scripted demonstrator", "kuhn has no demonstrator"),
        ("train quick --out new --set mage.rule_credit=false", "mage.rule_bonus needs"),
        ("train quick-tutor --out new --set warm_start.prediction=1", "does nothing with a tutor"),
        ("train quick --out new --set warm_start.draws=4", "warm_start.draws is for a tutor"),
        ("train quick-tutor --out new --set mage.truth_penalty=1", "is for generic notes"),
        ("train quick --out new --set warm_start.teacher=demonstrator", "kuhn has no demonstrator"),
        ("train quick --out new --set model.context=64", "set it to 0"),
        ("eval --game kuhn --method grpo", "--set method=grpo"),
        ("train tictactoe --out new --set aids.league=0.5", "aids.league needs"),
        ("train quick --out new --set aids.ewc=1", "needs other_games"),
        ("play --game kuhn --hands 21", "from 1 to 20"),
        ("train poker --out new", "choose one of: quick, kuhn, tictactoe"),
        (
            "train quick --out new --set mage.update=5",
            "unknown field `update`, expected one of `updates`",
        ),
        ("train quick --out new --set mage.updates", "KEY=VALUE"),
        ("train quick --out new --set mage.updates=many", "expected usize"),
        (
            "train quick --out new --set mage.group_size=1",
            "mage.group_size is 1; it must be from 2 to 64",
        ),
        ("train quick --out new --set model.width=50", "a multiple of 32"),
        ("train quick --out new --set opponents.nobody=1", "unknown opponent"),
        ("train quick --out new --set opponents.pool=-1", "a weight above 0"),
    ] {
        desk.refuses(line, words);
    }
    assert!(!desk.path("new").exists());
}

#[test]
fn wrong_recipes() {
    let desk = Desk::new();
    for (text, words) in [
        (
            "game = 'kuhn'\n[mage]\nupdatse = 1",
            "wrong.toml, line 3, column 1: unknown field `updatse`",
        ),
        ("game = 'kuhn'\n[rules]\nprotocol = 'new'", "choose one of: fresh, retry"),
        ("game = 'kuhn'\nformat = 3", "format is 3"),
        ("game =\u{a0}'kuhn'", "no-break space"),
        ("game = kuhn", "wrong.toml, line 1"),
        ("", "missing field `game`"),
        (&" ".repeat(70_000), "limit of 65536 bytes"),
    ] {
        desk.write("wrong.toml", text);
        desk.refuses("train wrong.toml --out new", words);
    }
    assert!(!desk.path("new").exists());
}

#[test]
fn damaged_models() {
    let desk = Desk::new();
    for file in ["mage.json", "config.json", "tokenizer.json", "model.safetensors"] {
        copy(&repository().join("public/models/kuhn/mage"), &desk.path("model"));
        desk.refuses("eval --game tictactoe --model model", "model plays kuhn, not tictactoe");
        let path = format!("model/{file}");
        desk.write(&path, &desk.read(&path)[..100]);
        desk.refuses("eval --game kuhn --model model", file);
        desk.refuses("export model --out copy", file);
    }
    assert!(!fs::exists(desk.path("copy")).unwrap());
}
