//! Finds the phrases of a game's text, each of which becomes one token. A small model learns much
//! sooner from a token that holds a whole fact, and tokens are what training costs.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use mage_core::note::clauses;

/// A pair that occurs less often than this in the sample is not merged, since a rare token would
/// be poorly learned.
const MIN_PAIR_COUNT: usize = 8;

/// Splits text into runs of letters and digits, and single other characters. Each keeps the space
/// or line feed before it.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let body = rest.strip_prefix([' ', '\n']).filter(|body| !body.is_empty()).unwrap_or(rest);
        let run = body.find(|character: char| !character.is_alphanumeric()).unwrap_or(body.len());
        let length = run.max(body.chars().next()?.len_utf8());
        let word;
        (word, rest) = rest.split_at(rest.len() - body.len() + length);
        Some(word)
    })
}

/// How often each run of words occurs. No run crosses a clause's end or holds a `listed` phrase.
pub(super) struct Corpus {
    listed: BTreeSet<String>,
    runs: BTreeMap<String, usize>,
}

impl Corpus {
    /// `listed` are the phrases that are tokens whatever the sample holds.
    pub fn new(listed: impl IntoIterator<Item = String>) -> Self {
        Self { listed: listed.into_iter().collect(), runs: BTreeMap::new() }
    }

    pub fn add(&mut self, piece: &str, count: usize) {
        let (mut rest, mut unlisted) = (piece, vec![String::new()]);
        while let Some(word) = words(rest).next() {
            let ends = words(rest).scan(0, |end, word| {
                *end += word.len();
                Some(*end)
            });
            let listed = ends.take(16).filter(|&end| self.listed.contains(&rest[..end])).last();
            match listed {
                Some(_) => unlisted.push(String::new()),
                None => unlisted.last_mut().expect("there is always one").push_str(word),
            }
            rest = &rest[listed.unwrap_or(word.len())..];
        }
        for clause in unlisted.iter().flat_map(|text| clauses(text)) {
            *self.runs.entry(clause.to_owned()).or_default() += count;
        }
    }

    /// The listed phrases, and at most `budget` others: the commonest words, so that new text can
    /// be spelled, and what byte-pair encoding makes of the runs when it starts from words. The
    /// intermediate merges are not kept.
    pub fn phrases(self, budget: usize) -> Vec<String> {
        let (mut spellings, mut ids) = (Vec::<String>::new(), HashMap::new());
        let mut id = |word| {
            *ids.entry(word).or_insert_with_key(|word: &&str| {
                spellings.push((*word).to_owned());
                spellings.len() - 1
            })
        };
        let mut runs: Vec<(Vec<usize>, usize)> = self
            .runs
            .iter()
            .map(|(run, &count)| (words(run).map(&mut id).collect(), count))
            .collect();

        let mut kept = commonest(&runs, budget / 2);
        for _ in 0..4 * budget {
            let Some(pair) = commonest_pair(&runs) else { break };
            spellings.push(pair.map(|id| spellings[id].as_str()).concat());
            runs.iter_mut().for_each(|(run, _)| merge(run, pair, spellings.len() - 1));
        }
        let words: BTreeSet<usize> = kept.iter().copied().collect();
        kept.extend(commonest(&runs, budget).into_iter().filter(|id| !words.contains(id)));
        kept.truncate(budget);
        kept.into_iter()
            .map(|id| spellings[id].clone())
            .chain(self.listed.iter().cloned())
            .collect()
    }
}

fn commonest(runs: &[(Vec<usize>, usize)], limit: usize) -> Vec<usize> {
    let mut counts = BTreeMap::<usize, usize>::new();
    for (run, count) in runs {
        run.iter().for_each(|&id| *counts.entry(id).or_default() += count);
    }
    let mut ids: Vec<usize> = counts.keys().copied().collect();
    ids.sort_by_key(|id| std::cmp::Reverse(counts[id]));
    ids.truncate(limit);
    ids
}

fn commonest_pair(runs: &[(Vec<usize>, usize)]) -> Option<[usize; 2]> {
    let mut counts = HashMap::<[usize; 2], usize>::new();
    for (run, count) in runs {
        run.windows(2).for_each(|pair| *counts.entry([pair[0], pair[1]]).or_default() += count);
    }
    // The pair itself breaks ties, so the order of the map does not matter.
    let (count, pair) = counts.into_iter().map(|(pair, count)| (count, pair)).max()?;
    (count >= MIN_PAIR_COUNT).then_some(pair)
}

fn merge(run: &mut Vec<usize>, pair: [usize; 2], merged: usize) {
    while let Some(at) = run.windows(2).position(|neighbours| neighbours == pair) {
        run.splice(at..at + 2, [merged]);
    }
}
