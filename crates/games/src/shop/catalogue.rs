//! The products, and their BM25 index.

use std::{collections::HashMap, sync::LazyLock};

use mage_core::{Rng, Seed};

/// A title has one word of each: a style, a material, and the two words of a category.
pub(super) const TITLE_WORDS: [&[&str]; 4] = [
    &["modern", "rustic", "classic", "slim"],
    &["steel", "oak", "bamboo", "glass", "cork", "copper"],
    &["desk", "garden", "kitchen", "travel", "wall", "camping", "office", "bath"],
    &["lamp", "fan", "clock", "shelf", "mirror", "basket", "stool", "tray"],
];
/// The brands. Each brand sells every title.
pub(super) const BRANDS: [&str; 8] =
    ["Acorn", "Blue Heron", "Cairn", "Dune", "East Wind", "Fjord", "Gold Leaf Works", "Harbour"];
pub(super) const COLOURS: [&str; 6] = ["red", "green", "blue", "black", "white", "yellow"];
/// A product's pages of details, each with the feature that it describes. A feature is shown
/// nowhere else, and the search does not index it.
pub const DETAILS: [(&str, &str); 3] =
    [("care", "washable"), ("size", "foldable"), ("origin", "handmade")];
/// The share of products that have each feature.
const FEATURE_SHARE: f64 = 0.35;
pub(super) const PRICES: [u32; 6] = [10, 20, 30, 40, 50, 60];

/// BM25's constants, with Lucene's default values.
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// One product of the catalogue.
#[derive(Debug, PartialEq, Eq)]
pub struct Product {
    pub title: [&'static str; 4],
    pub brand: &'static str,
    /// The price in dollars.
    pub price: u32,
    pub colours: [&'static str; 3],
    pub features: Vec<&'static str>,
}

impl Product {
    /// Whether the product's category is held out for the `ood` split. Each word occurs in one such
    /// category, so training sees both of its words, but never together.
    pub(super) fn is_ood(&self) -> bool {
        let index = |row: usize| TITLE_WORDS[row].iter().position(|&word| word == self.title[row]);
        index(2) == index(3)
    }

    pub(super) fn words(&self) -> impl Iterator<Item = String> {
        self.title.into_iter().chain(self.brand.split(' ')).map(str::to_lowercase)
    }
}

pub(super) struct Catalogue {
    pub products: Vec<Product>,
    /// For each word, the products that have it and what it adds to their score.
    index: HashMap<String, Vec<(usize, f32)>>,
}

/// A random subset of `N` items, in the order of `all`.
fn some<const N: usize>(rng: &mut Rng, all: &[&'static str]) -> [&'static str; N] {
    let mut kept = all.to_vec();
    while kept.len() > N {
        kept.remove(rng.below(kept.len()));
    }
    std::array::from_fn(|at| kept[at])
}

pub(super) static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    let (mut rng, mut products) = (Seed(0).named("catalogue").rng(), Vec::new());
    for mut number in 0..TITLE_WORDS.iter().map(|words| words.len()).product() {
        let title = TITLE_WORDS.map(|words| {
            let word = words[number % words.len()];
            number /= words.len();
            word
        });
        products.extend(BRANDS.map(|brand| Product {
            title,
            brand,
            price: rng.pick(&PRICES),
            colours: some(&mut rng, &COLOURS),
            features:
                DETAILS.iter().map(|page| page.1).filter(|_| rng.chance(FEATURE_SHARE)).collect(),
        }));
    }
    Catalogue::new(products)
});

impl Catalogue {
    pub fn new(products: Vec<Product>) -> Self {
        let texts: Vec<Vec<String>> = products.iter().map(|p| p.words().collect()).collect();
        let total = texts.len() as f32;
        let mean_length = texts.iter().map(Vec::len).sum::<usize>() as f32 / total;
        let mut index = HashMap::<String, Vec<_>>::new();
        for (product, words) in texts.into_iter().enumerate() {
            // No product has a word twice, so the term frequency is 1.
            let weight = (K1 + 1.0) / (1.0 + K1 * (1.0 - B + B * words.len() as f32 / mean_length));
            words
                .into_iter()
                .for_each(|word| index.entry(word).or_default().push((product, weight)));
        }
        for list in index.values_mut() {
            let count = list.len() as f32;
            let idf = (1.0 + (total - count + 0.5) / (count + 0.5)).ln();
            list.iter_mut().for_each(|(_, weight)| *weight *= idf);
        }
        Self { products, index }
    }

    /// The indices and scores of the best `most` products. The earlier product wins a tie.
    pub fn search(&self, query: &str, most: usize) -> Vec<(usize, f32)> {
        let query = query.to_lowercase();
        let mut words: Vec<&str> = query.split(|c: char| !c.is_alphanumeric()).collect();
        words.sort_unstable();
        words.dedup();
        let mut scores = vec![0.0; self.products.len()];
        for &(product, weight) in words.iter().filter_map(|&word| self.index.get(word)).flatten() {
            scores[product] += weight;
        }
        let (mut best, mut threshold) = (Vec::<(usize, f32)>::new(), 0.0);
        for (product, score) in scores.into_iter().enumerate() {
            if score > threshold {
                best.insert(best.partition_point(|(_, other)| *other >= score), (product, score));
                best.truncate(most);
                threshold = best.get(most - 1).map_or(0.0, |(_, score)| *score);
            }
        }
        best
    }
}
