use std::collections::HashSet;

use mage_core::{Environment, Turn, Verdict::*};

use super::*;
use crate::solo::tests::{after, judges, some};

const LEVEL: &str = "######\n#  . #\n# $$ #\n#@ . #\n#    #\n######\n";

fn level(text: &str) -> Sokoban {
    Sokoban::from_file("levels.xsb", text).unwrap().remove(0)
}

/// The length of a shortest solution, by a search on the level's text that prunes nothing.
fn shortest_on_paper(xsb: &str) -> Option<usize> {
    let (cells, width) = (xsb.as_bytes(), xsb.find('\n').unwrap() as isize + 1);
    let find = |signs: &str| {
        (0..cells.len()).filter(|&at| signs.as_bytes().contains(&cells[at])).collect()
    };
    let [player, boxes, goals]: [Vec<usize>; 3] = ["@+", "$*", ".*+"].map(find);
    let (mut frontier, mut seen) = (vec![(player[0], boxes)], HashSet::new());
    for length in 0..100 {
        if frontier.iter().any(|(_, boxes)| *boxes == goals) {
            return Some(length);
        }
        for (player, boxes) in std::mem::take(&mut frontier) {
            for step in [-1, 1, -width, width] {
                let (to, mut boxes) = (player.wrapping_add_signed(step), boxes.clone());
                boxes
                    .iter_mut()
                    .filter(|at| **at == to)
                    .for_each(|at| *at = at.wrapping_add_signed(step));
                boxes.sort_unstable();
                let is_legal = boxes.iter().chain([&to]).all(|&at| cells[at] != b'#')
                    && boxes.windows(2).all(|pair| pair[0] != pair[1]);
                if is_legal && seen.insert((to, boxes.clone())) {
                    frontier.push((to, boxes));
                }
            }
        }
    }
    None
}

#[test]
fn every_level_is_solvable_in_time_and_survives_its_text() {
    for (ood, sizes) in [(false, &[(4, 2)][..]), (true, &[(5, 2), (4, 3)])] {
        for world in some::<Sokoban>(100, ood) {
            let xsb = world.to_xsb();
            assert!(sizes.contains(&(world.room.width, world.now().boxes.count())), "{xsb}");
            assert_eq!(shortest_on_paper(&xsb), Some(world.shortest), "{xsb}");
            assert!((9..=MOVES).contains(&world.shortest));
            assert_eq!(level(&xsb).shortest, world.shortest);
        }
    }
}

#[test]
fn a_level_keeps_its_split_when_it_is_mirrored_or_the_player_moves() {
    let mirrored: String = LEVEL.lines().flat_map(|row| row.chars().rev().chain(['\n'])).collect();
    let moved = LEVEL.replace("#@ . #\n#    #", "#  . #\n#   @#");
    assert!(
        [mirrored, moved].iter().all(|text| level(text).split_key() == level(LEVEL).split_key())
    );
    assert_ne!(level(&LEVEL.replace("#    #", "#   ##")).split_key(), level(LEVEL).split_key());
}

#[test]
fn a_level_is_played_and_a_dead_end_is_named() {
    let world = level(LEVEL);
    assert_eq!(
        after(&world, &["up"]).legal(),
        ["\n> up,", "\n> down,"],
        "two boxes cannot be pushed"
    );
    let solved =
        after(&world, &["right", "right", "up", "down", "left", "left", "up", "right", "up"]);
    assert_eq!((solved.turn(), solved.round_rewards()), (Turn::Agent, vec![]));

    let stuck = after(&world, &["right", "right", "right", "up", "up", "left", "down", "left"]);
    assert_eq!(
        after(&world, &["right", "up"]).text().concat(),
        "\nRoom 4 by 4: goal c1 goal c3 box b2 box c2 me a3\n> right, box b2 box c2 me b3\n> up, box b1 box c2 me b2"
    );
    assert_eq!((stuck.turn(), stuck.round_rewards()), (Turn::Over, vec![0.0]));
    judges(
        &stuck,
        &[
            ("I got stuck. I pushed box b2 left, into a dead end. I will try another way.", True),
            ("I got stuck. I pushed box c2 down, into a dead end. I will try another way.", False),
            ("I got stuck. I saw no dead end. I will start over.", False),
            ("I got stuck. I pushed box z9 left, into a dead end. I will start over.", Malformed),
        ],
    );
    let won = after(&level("#####\n#@$.#\n#####"), &["right"]);
    assert_eq!((won.is_won(), won.round_rewards()), (true, vec![1.0]));
    let pacing = after(&world, &["down", "up"].repeat(11)[..MOVES]);
    judges(&pacing, &[("I ran out of moves. I saw no dead end. I will start over.", True)]);
}

#[test]
fn a_collection_reads_the_same_however_it_was_saved() {
    let indented: String = LEVEL.lines().map(|row| format!("   {row}  \n")).collect();
    for text in [
        format!("\u{feff}{}", LEVEL.replace('\n', "\r\n")),
        LEVEL.replace('\n', "\r"),
        LEVEL.replace(' ', "-"),
        LEVEL.replace(' ', "_"),
        LEVEL.replace(' ', "\u{a0}"),
        indented.replacen("   ", "\t", 1).replace("\n   ", "\n\t"),
        indented,
        format!(
            "My levels\n#########\n\n; #1 is easy\nLevel #1\n{LEVEL}Title: First\nAuthor: me\n"
        ),
        format!("# 1\n\n{}", LEVEL.replacen('\n', " ; the top\n", 1)),
        format!("### Set 1 ###\n'First'\n{LEVEL}Comment:\nMind the #, @ and $.\nComment-End:\n"),
        LEVEL.replace('\n', "\n\n"),
        LEVEL.replace('@', "p").replace('$', "b"),
        LEVEL.replace('\n', "|"),
        "6#|#2-.-#|#-2$-#|#@-.-#|#4-#|6#".into(),
        "6#\n#2 . #\n# 2$ #\n#@ . #\n#4 #\n6#".into(),
        "1\n2(3#)|#2(-).-#|#-2b-#|\n#p_._#|#2(2(_))#|6#|\nSolution\n2rUdl\n".into(),
        format!(
            ":: Wall # ::\n:: \"3#4-p.#|#pb.#|5#\" ::\n\nBy a@b.org\n### 12 ###\n{LEVEL}*****\n"
        ),
        format!("{LEVEL}Comment:\nThe end is\n#####\n# @*#\n#####\nComment-End:\n"),
        format!(
            "<?xml version=\"1.0\"?>\n<SokobanLevels><LevelCollection><Level Id=\"#1\">\n{}</Level>",
            String::from_iter(LEVEL.lines().map(|row| format!("  <L>{row}</L>\n")))
        ),
    ] {
        assert_eq!(skipped_levels("levels.xsb", &text), None, "{text:?}");
        let worlds = Sokoban::from_file("levels.xsb", &text)
            .unwrap_or_else(|error| panic!("{text:?}: {error}"));
        let texts: Vec<_> = worlds.iter().map(Sokoban::to_xsb).collect();
        assert_eq!(texts, [LEVEL.trim_end()], "{text:?}");
    }
    assert_eq!(level("6#|#Pb2-#|#4-#|#B3-#|6#").describe(), "######|#+$  #|#    #|#*   #|######");
    let one_line_each = Sokoban::from_file("levels.sok", "5#|#@$.#|5#\n5#|#.$@#|5#").unwrap();
    let described: Vec<_> = one_line_each.iter().map(Sokoban::describe).collect();
    assert_eq!(described, ["#####|#@$.#|#####", "#####|#.$@#|#####"]);
    let sample = include_str!("../../../../samples/levels/three.xsb");
    let worlds = Sokoban::from_file("three.xsb", sample).unwrap();
    assert_eq!(worlds[2].to_xsb(), "######\n##  .#\n#@$  #\n# $ .#\n#    #\n######");
}

#[test]
fn a_level_that_cannot_be_played_is_refused_with_the_reason() {
    let walled = |rows: &[&str]| {
        let edge = "#".repeat(rows[0].len() + 2);
        format!("{edge}\n#{}#\n{edge}", rows.join("#\n#"))
    };
    let winding = walled(&["@       ", "####### ", "        ", " #######", "      $."]);
    for (text, reason) in [
        (walled(&["$@."]), "level 1: it is unsolvable"),
        (walled(&["@$$.."]), "it is unsolvable"),
        (walled(&["@ #$."]), "walled off"),
        (walled(&["@$      ."]), "too large: 11 by 3, and the limit is 10 by 10"),
        (walled(&["@    ", "$$$$$", "....."]), "too large: 5 boxes"),
        (winding, "it needs 24 moves, and an episode has 21"),
        (walled(&["@$.."]), "differ in number: 1 and 2"),
        (walled(&["@$.@"]), "2 players"),
        (walled(&["@ *"]), "solved already"),
        (walled(&["@$x."]), "row 2, column 4 has 'x'"),
        ("#####\n#@$.#\n## ##".into(), "its wall has a gap"),
        (walled(&["_SXO_"]), "row 2, column 3 has 'S'"),
        ("-5#|-#@$.#|-|-5#|-5#".into(), "its wall has a gap"),
        ("5#|#@$x.#|5#".into(), "row 2, column 4 has 'x'"),
        ("5#|#@2($.#|5#".into(), "row 2 is not valid run-length encoding"),
        ("5#|#@$.#|#99(99(99(99(99(99#)))))#".into(), "row 3 is not valid run-length encoding"),
        ("Level one\nXXXXX\nX@$.X\nXXXXX".into(), "line 2, level 1: row 1, column 1 has 'X'"),
        ("\"#####\",\n\"#@$.#\",\n\"#####\"".into(), "row 1, column 1 has '\"'"),
        ("5#|#$@.#|5#\n5#|#.@$#|5#".into(), "none of its 2 levels can be played:\n  line 1"),
        ("Just words.".into(), "no level found"),
        ("#\n".repeat(600_000), "at most 1048576 bytes"),
    ] {
        let error = Sokoban::from_file("levels.xsb", &text).map(drop).unwrap_err().0;
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn a_collection_plays_what_it_can_and_names_the_rest() {
    let [good, stuck, wide] = ["5#|#@$.#|5#", "5#|#$@.#|5#", "12#|#@$7-.#|12#"];
    let levels = [
        wide,
        good,
        "5#|#@$.#|2#-2#",
        "5#|#@-*#|5#",
        stuck,
        stuck,
        wide,
        wide,
        wide,
        good,
        stuck,
        wide,
    ];
    let text = levels.map(|level| format!("Title\n{level}\n\n")).concat();
    assert_eq!(Sokoban::from_file("set.sok", &text).unwrap().len(), 2);
    assert_eq!(
        Vec::from_iter(skipped_levels("set.sok", &text).unwrap().lines()),
        [
            "set.sok: 10 of 12 levels are left out:",
            "  line 2, level 1: it is too large: 12 by 3, and the limit is 10 by 10",
            "  line 8, level 3: its wall has a gap",
            "  line 11, level 4: it is solved already",
            "  line 14, level 5: it is unsolvable: no moves get every box onto a goal",
            "  line 17, level 6: it is unsolvable: no moves get every box onto a goal",
            "  4 more, larger than 10 by 10, or with more than 4 boxes: levels 7-9, 12",
            "  1 more, with no solution in an episode's 21 moves: level 11",
        ]
    );
}

#[test]
fn a_random_level_is_played_just_if_an_episode_is_long_enough() {
    let (mut rng, mut played) = (mage_core::Seed(0).rng(), 0);
    for _ in 0..600 {
        let (side, boxes) = rng.pick(&[(4, 3), (5, 2), (6, 2), (8, 1)]);
        let pieces = ["@", &"$.".repeat(boxes), &"#".repeat(rng.below(side))].concat();
        let mut cells: Vec<char> = format!("{pieces:0$}", side * side).chars().collect();
        rng.shuffle(&mut cells);
        let rows = cells.chunks(side).map(|row| format!("#{}#\n", String::from_iter(row)));
        let xsb = format!("{0}\n{1}{0}", "#".repeat(side + 2), String::from_iter(rows));
        let found = Sokoban::from_file("random.xsb", &xsb).ok().map(|worlds| worlds[0].shortest);
        assert_eq!(found, shortest_on_paper(&xsb).filter(|&moves| moves <= MOVES), "{xsb}");
        played += usize::from(found.is_some());
    }
    assert!(played >= 30, "{played}");
}
