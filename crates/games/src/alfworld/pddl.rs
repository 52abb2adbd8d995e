//! Reads the PDDL problem of a game file: its room, its initial facts and its goal.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    chore::{Chore, Goal, Treatment},
    problem::{Object, ObjectState, Receptacle, Room, State},
};

type Result<T> = std::result::Result<T, String>;

/// Splits PDDL into brackets and words, without its comments.
pub(super) fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let code = text.lines().map(|line| line.split(';').next().unwrap_or_default());
    for piece in code.flat_map(str::split_whitespace).flat_map(|it| it.split_inclusive(['(', ')']))
    {
        let (word, bracket) = piece.split_at(piece.trim_end_matches(['(', ')']).len());
        tokens.extend([word, bracket].into_iter().filter(|it| !it.is_empty()));
    }
    tokens
}

/// The tokens between `(NAME` and the bracket that closes it.
fn section<'a>(tokens: &'a [&'a str], name: &str) -> Result<&'a [&'a str]> {
    let start = tokens.windows(2).position(|pair| pair == ["(", name]);
    let rest = &tokens[start.ok_or(format!("it has no {name} section"))? + 2..];
    let mut depth = 1;
    let end = rest.iter().position(|&token| {
        depth += i32::from(token == "(") - i32::from(token == ")");
        depth == 0
    });
    Ok(&rest[..end.ok_or(format!("its {name} section is never closed"))?])
}

/// The goal of a chore, in which OBJECT and TARGET stand for types.
fn goal_pattern(chore: Chore) -> String {
    let in_target = |facts: &str| format!("(and (exists (?r - receptacle) (exists {facts})))");
    let types = "(objecttype ?o OBJECT) (receptacletype ?r TARGET)";
    match chore {
        Chore::Put => in_target(&format!("(?o - object) (and (inreceptacle ?o ?r) {types})")),
        Chore::PutTreated(how) => in_target(&format!(
            "(?o - object) (and ({}able ?o) {types} (is{} ?o) (inreceptacle ?o ?r))",
            how.verb(),
            how.adjective()
        )),
        Chore::PutTwo => in_target(
            "(?o1 - object) (and (objecttype ?o1 OBJECT) (receptacletype ?r TARGET) \
             (inreceptacle ?o1 ?r) (exists (?o2 - object) (and (not (= ?o1 ?o2)) \
             (objecttype ?o2 OBJECT) (receptacletype ?r TARGET) (inreceptacle ?o2 ?r))))",
        ),
        Chore::Look => "(and (exists (?ot - object ?r - receptacle ?a - agent ?l - location) \
             (and (objecttype ?ot TARGET) (toggleable ?ot) (istoggled ?ot) \
             (receptacleatlocation ?r ?l) (atlocation ?a ?l) (inreceptacle ?ot ?r))) \
             (exists (?o - object ?a - agent) (and (objecttype ?o OBJECT) (holds ?a ?o))))"
            .into(),
    }
}

/// The kind that a PDDL type such as `appletype` stands for.
fn kind(name: &str) -> String {
    name.strip_suffix("type").unwrap_or(name).to_owned()
}

fn read_goal(goal: &[&str]) -> Result<Goal> {
    let as_chore = |chore| {
        let pattern = goal_pattern(chore);
        let pattern = tokens(&pattern);
        let value = |name| goal.get(pattern.iter().position(|&it| it == name)?).copied();
        let (object, target) = (value("OBJECT")?, value("TARGET")?);
        let filled = pattern.iter().map(|&token| match token {
            "OBJECT" => object,
            "TARGET" => target,
            _ => token,
        });
        let is_match = filled.eq(goal.iter().copied());
        is_match.then(|| Goal { chore, object: kind(object), target: kind(target) })
    };
    let found = Chore::ALL.into_iter().find_map(as_chore);
    found.ok_or("its goal is none of ALFWorld's six chores".into())
}

/// Names the entities as ALFWorld does. Those of one kind are numbered backwards, in the order of
/// their identifiers.
fn names<'a>(identifiers: &BTreeSet<&'a str>) -> BTreeMap<&'a str, String> {
    let mut counts = BTreeMap::<String, usize>::new();
    let name = |&id: &&'a str| {
        let Some((start, _)) = id.split_once("_bar_") else { return (id, format!("{id} ")) };
        let kind = [start, if id.contains("basin") { "basin" } else { "" }].concat();
        let count = counts.entry(kind.clone()).or_default();
        *count += 1;
        (id, format!("{kind} {count}"))
    };
    identifiers.iter().rev().map(name).collect()
}

/// The entities that the facts mention, by their PDDL type and in the order of their identifiers.
struct Entities<'a> {
    by_type: BTreeMap<&'a str, Vec<&'a str>>,
    names: BTreeMap<&'a str, String>,
}

impl<'a> Entities<'a> {
    fn new(declarations: &[&'a str], facts: &[&[&'a str]]) -> Self {
        let mentioned: BTreeSet<&str> = facts.iter().flat_map(|it| &it[1..]).copied().collect();
        let mut by_type = BTreeMap::<&str, Vec<&str>>::new();
        let (mut words, mut untyped) = (declarations.iter().copied(), Vec::new());
        while let Some(word) = words.next() {
            match word {
                "-" => by_type
                    .entry(words.next().unwrap_or_default())
                    .or_default()
                    .append(&mut untyped),
                _ => untyped.extend(mentioned.get(word).copied()),
            }
        }
        for identifiers in by_type.values_mut() {
            identifiers.sort_unstable();
            identifiers.dedup();
        }
        Self { by_type, names: names(&mentioned) }
    }

    fn of(&self, pddl_type: &str) -> &[&'a str] {
        self.by_type.get(pddl_type).map_or(&[], Vec::as_slice)
    }

    fn names_of(&self, pddl_type: &str) -> impl Iterator<Item = String> {
        self.of(pddl_type).iter().map(|id| self.names[id].clone())
    }

    fn index(&self, pddl_type: &str, id: &str) -> Result<usize> {
        let found = self.of(pddl_type).binary_search(&id);
        found.map_err(|_| format!("{id} is not declared with the type {pddl_type}"))
    }
}

/// Splits the `:init` section into facts, each a predicate and its arguments.
fn split_facts<'a>(init: &'a [&'a str]) -> Result<Vec<&'a [&'a str]>> {
    let inner = |fact: &'a [&'a str]| match fact {
        ["(", inner @ .., ")"] if !inner.is_empty() && !inner.contains(&"(") => Ok(inner),
        _ => Err(format!("`{}` is not a fact", fact.join(" "))),
    };
    init.split_inclusive(|&token| token == ")").map(inner).collect()
}

/// Reads a problem. The room has the default wording.
pub(super) fn read_problem(text: &str) -> Result<(Room, State, Goal)> {
    let text = text.to_ascii_lowercase();
    let tokens = tokens(&text);
    let all = section(&tokens, "define")?;
    let facts = split_facts(section(all, ":init")?)?;
    let entities = Entities::new(section(all, ":objects")?, &facts);
    let (room, state) = read_facts(&entities, &facts)?;
    Ok((room, state, read_goal(section(all, ":goal")?)?))
}

fn read_facts(entities: &Entities, facts: &[&[&str]]) -> Result<(Room, State)> {
    const NOWHERE: usize = usize::MAX;
    let receptacle = |name| Receptacle { name, location: NOWHERE, ..Receptacle::default() };
    let mut receptacles: Vec<_> = entities.names_of("receptacle").map(receptacle).collect();
    let mut objects: Vec<_> =
        entities.names_of("object").map(|name| Object { name, ..Object::default() }).collect();
    let mut state = State {
        location: NOWHERE,
        held: None,
        is_open: vec![false; receptacles.len()],
        objects: vec![ObjectState::default(); objects.len()],
    };
    let [o, r, l] = ["object", "receptacle", "location"]
        .map(|pddl_type| move |id: &str| entities.index(pddl_type, id));
    let (mut fitting, mut nested) = (BTreeSet::new(), BTreeSet::new());
    for &fact in facts.iter().collect::<BTreeSet<_>>() {
        let only = |location: &mut usize, id| match std::mem::replace(location, l(id)?) {
            NOWHERE => Ok(()),
            _ => Err(format!("{} has two locations", fact[1])),
        };
        let [clean, heat, cool] = Treatment::ALL.map(|how| how as usize);
        match *fact {
            ["atlocation", _, id] => only(&mut state.location, id)?,
            ["receptacleatlocation", it, id] => only(&mut receptacles[r(it)?].location, id)?,
            ["receptacletype", it, name] => receptacles[r(it)?].kind = kind(name),
            ["openable", it] => receptacles[r(it)?].is_openable = true,
            ["opened", it] => state.is_open[r(it)?] = true,
            ["cancontain", outer, inner] => drop(fitting.insert([kind(outer), kind(inner)])),
            ["objecttype", it, name] => objects[o(it)?].kind = kind(name),
            ["pickupable", it] => objects[o(it)?].is_pickupable = true,
            ["toggleable", it] => objects[o(it)?].is_toggleable = true,
            ["sliceable", it] => objects[o(it)?].is_sliceable = true,
            ["cleanable", it] => objects[o(it)?].is_treatable[clean] = true,
            ["heatable", it] => objects[o(it)?].is_treatable[heat] = true,
            ["coolable", it] => objects[o(it)?].is_treatable[cool] = true,
            ["isreceptacleobject", it] => objects[o(it)?].contents = Some(Vec::new()),
            ["inreceptacleobject", inner, outer] => drop(nested.insert([o(inner)?, o(outer)?])),
            ["inreceptacle", it, place] => state.objects[o(it)?].receptacles.push(r(place)?),
            ["objectatlocation", it, id] => state.objects[o(it)?].locations.push(l(id)?),
            ["isclean", it] => state.objects[o(it)?].is_treated[clean] = true,
            ["ishot", it] => state.objects[o(it)?].is_treated[heat] = true,
            ["iscool", it] => state.objects[o(it)?].is_treated[cool] = true,
            ["istoggled", it] => state.objects[o(it)?].is_toggled = true,
            ["issliced", it] => state.objects[o(it)?].is_sliced = true,
            // No command, reply or goal depends on these.
            ["ison" | "moveable" | "full" | "isreceptacleobjectfull", _] => {}
            _ => return Err(format!("the fact ({}) is unknown", fact.join(" "))),
        }
    }
    if state.location == NOWHERE {
        return Err("the agent has no location".into());
    }
    for [inner, outer] in nested.into_iter().filter(|[inner, outer]| inner != outer) {
        objects[outer].contents.iter_mut().for_each(|contents| contents.push(inner));
    }
    for receptacle in &mut receptacles {
        if receptacle.location == NOWHERE {
            return Err(format!("{} has no location", receptacle.name));
        }
        let fits = |it: &Object| fitting.contains(&[receptacle.kind.clone(), it.kind.clone()]);
        receptacle.can_contain = objects.iter().map(fits).collect();
    }
    let locations = entities.names_of("location").collect();
    Ok((Room { locations, receptacles, objects, ..Room::default() }, state))
}
