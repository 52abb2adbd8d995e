//! Everything that decides a training run. `docs/training.md` describes each setting.

use std::collections::BTreeMap;

use mage_core::{
    Game, InputError, MemoryMode, Method, Protocol, Rules, Seats, Teacher,
    bonus::Bonus,
    credit::{Credit, Reward},
};
use mage_model::{Config, GenerationConfig, Lora, Tokenizer};
use serde::{Deserialize, Serialize};

const NO_CHAT: &str = "model.thought_tokens, .reflection_tokens, .top_k and .top_p need a model with a \
                       chat template: pass --model";

/// Those of a pretrained model's pass, unless the recipe says otherwise.
pub(super) const PASS_TOKENS: usize = 1024;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The version of this format.
    #[serde(default = "first_format")]
    pub format: u32,
    pub game: String,
    /// Games that the model also speaks: the warm start teaches them, and `aids.ewc` protects them.
    #[serde(default)]
    pub other_games: Vec<String>,
    #[serde(default = "default_method")]
    pub method: Method,
    #[serde(default)]
    pub seed: u64,
    /// A model folder, or a name on Hugging Face, to start MAGE from, in place of a warm start.
    pub base: Option<String>,
    /// Names or files, with their weights. If there are none, the game's default opponent.
    #[serde(default)]
    pub opponents: BTreeMap<String, f64>,
    #[serde(default)]
    pub rules: Rules,
    #[serde(default)]
    pub model: ModelSettings,
    #[serde(default)]
    pub warm_start: WarmStartSettings,
    #[serde(default)]
    pub mage: MageSettings,
    #[serde(default)]
    pub credit: Credit,
    #[serde(default)]
    pub bonus: Bonus,
    #[serde(default)]
    pub aids: AidSettings,
}

fn default_method() -> Method {
    Method::Mage
}

fn first_format() -> u32 {
    1
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    pub layers: usize,
    pub width: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub hidden: usize,
    pub qk_norm: bool,
    /// The most tokens in a prompt with its answer. At 0 it follows from the game's text.
    pub context: usize,
    /// The base of the rotary embedding. A larger one makes it easier to look far back.
    pub rope_theta: Option<f64>,
    /// The first embeddings are this many times as large as other weights.
    pub embedding_scale: Option<f64>,
    /// The most tokens that the tokenizer may learn.
    pub vocabulary: usize,
    /// For play and evaluation. Training samples at 1.
    pub temperature: f64,
    /// Trains LoRA's factors over the frozen base model. Without it, or at 0, every weight is trained.
    pub lora_rank: Option<usize>,
    pub lora_alpha: Option<f64>,
    /// These four are a chat model's [`GenerationConfig`]. The last two are for play and evaluation.
    pub thought_tokens: Option<usize>,
    pub reflection_tokens: Option<usize>,
    pub top_k: Option<usize>,
    pub top_p: Option<f64>,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            layers: 3,
            width: 64,
            heads: 4,
            kv_heads: 4,
            hidden: 128,
            qk_norm: true,
            context: 192,
            rope_theta: None,
            embedding_scale: None,
            vocabulary: 1024,
            temperature: 0.5,
            lora_rank: None,
            lora_alpha: None,
            thought_tokens: None,
            reflection_tokens: None,
            top_k: None,
            top_p: None,
        }
    }
}

impl ModelSettings {
    pub fn lora(&self) -> Option<Lora> {
        let rank = self.lora_rank.filter(|&rank| rank > 0)?;
        Some(Lora { rank, alpha: self.lora_alpha.unwrap_or(32.0) })
    }

    fn sets_a_manner(&self) -> bool {
        self.thought_tokens.or(self.reflection_tokens).or(self.top_k).is_some()
            || self.top_p.is_some()
    }

    pub(super) fn set_manner(
        &self,
        manner: Option<&mut GenerationConfig>,
        game: &dyn Game,
    ) -> Result<(), InputError> {
        let Self { thought_tokens, reflection_tokens, top_k, top_p, .. } = *self;
        let Some(manner) = manner else {
            return if self.sets_a_manner() { Err(InputError(NO_CHAT.into())) } else { Ok(()) };
        };
        if manner.rules.is_empty() {
            manner.rules = game.rules();
        }
        manner.thought_tokens = thought_tokens.unwrap_or(manner.thought_tokens);
        manner.reflection_tokens = reflection_tokens.unwrap_or(manner.reflection_tokens);
        (manner.top_k, manner.top_p) =
            (top_k.unwrap_or(manner.top_k), top_p.unwrap_or(manner.top_p));
        Ok(())
    }

    pub(super) fn config(&self, tokens: usize, context: usize) -> Config {
        Config {
            model_type: if self.qk_norm { "qwen3" } else { "llama" }.into(),
            vocab_size: tokens.next_multiple_of(8),
            hidden_size: self.width,
            intermediate_size: self.hidden,
            num_hidden_layers: self.layers,
            num_attention_heads: self.heads,
            num_key_value_heads: self.kv_heads,
            head_dim: Some(self.width / self.heads.max(1)),
            max_position_embeddings: context,
            rms_norm_eps: 1e-5,
            rope_theta: self.rope_theta.unwrap_or(100.0),
            rope_scaling: None,
            tie_word_embeddings: true,
            bos_token_id: Tokenizer::END,
            eos_token_id: Tokenizer::END,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WarmStartSettings {
    pub steps: usize,
    /// Transcripts a step.
    pub meta_episodes: usize,
    pub learning_rate: f64,
    pub weight_decay: f64,
    /// How often each of the tutor's moves is drawn. The target is the mean of the draws.
    pub draws: Option<usize>,
    /// Muon in place of AdamW, for the layers' matrices.
    pub muon: Option<bool>,
    /// Whose transcripts are imitated. If none is named, it is the game's tutor.
    pub teacher: Option<Teacher>,
    /// The weight of the loss on the game's own replies.
    pub prediction: Option<f64>,
}

impl WarmStartSettings {
    pub fn teacher(&self) -> Teacher {
        self.teacher.unwrap_or(Teacher::Tutor)
    }
}

impl Default for WarmStartSettings {
    fn default() -> Self {
        Self {
            steps: 1500,
            meta_episodes: 16,
            learning_rate: 5e-3,
            weight_decay: 0.05,
            draws: None,
            teacher: None,
            prediction: None,
            muon: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MageSettings {
    pub updates: usize,
    pub groups: usize,
    pub group_size: usize,
    pub minibatches: usize,
    /// A minibatch's gradient is accumulated over passes of at most so many distinct tokens.
    pub pass_tokens: Option<usize>,
    /// The updates over which the learning rate rises.
    pub warm_up: Option<usize>,
    pub seats: Seats,
    /// The ablation of the population: every group meets the game's fixed opponent.
    pub one_opponent: bool,
    /// The ablation of per-opponent normalisation: each member of a group draws an opponent of its own.
    pub mixed_groups: bool,
    /// The curriculum. The share of easy tasks falls from all to none over this share of the updates.
    pub easy_start: Option<f64>,
    /// Pays 1 for a win and nothing for a part of the score.
    pub wins_only: Option<bool>,
    pub learning_rate: f64,
    pub muon: Option<bool>,
    pub clip: f64,
    /// The KL penalty on moves.
    pub kl_moves: f64,
    /// The KL penalty on a reflection's tokens, at the first update and at the last.
    pub kl_reflections: f64,
    pub final_kl_reflections: f64,
    /// The penalty on a reflection's tokens that the base model finds unlikely. It holds the grammar
    /// and the facts, so that the KL penalty can be small enough to leave the plan free.
    pub stray_penalty: f64,
    /// The entropy bonus on moves, at the first update and at the last.
    pub entropy: f64,
    pub final_entropy: f64,
    /// A controller adds to the entropy bonus, to hold the entropy at this share of the first update's.
    /// The share moves from the first of these to the second. If both are 0, there is no controller.
    pub entropy_target: Option<f64>,
    pub final_entropy_target: Option<f64>,
    /// The share of the updates over which the first episode's moves and the choices in notes are held
    /// near a lot, less and less firmly. The agent thus learns to use what it sees before it decides
    /// what to look at, and a probe is not given up while its result is still unreadable. Above 1, the
    /// hold outlasts the run.
    pub late_commitment: Option<f64>,
    /// How firmly they are held at one update, from 1 to 0. It is no setting: [`at`](Self::at) gives it.
    #[serde(skip)]
    pub(super) hold: f64,
    /// The weight of the [round term](Credit::round_terms) in the episode that counts, and in those
    /// before it, where a move may be worth more for what it shows than for what it wins.
    pub round_credit: Option<f64>,
    pub early_round_credit: Option<f64>,
    /// The penalty on the tokens of a note that would make it false or malformed.
    pub truth_penalty: Option<f64>,
    /// The penalty on moves that break the last note's plan.
    pub plan_penalty: Option<f64>,
    /// Gives a rule of a plan the advantages of the moves that it decided, in place of its note's.
    pub rule_credit: Option<bool>,
    /// What a rule earns on top of that for each such move.
    pub rule_bonus: Option<f64>,
    /// The weight of the loss on the game's own replies.
    pub prediction: Option<f64>,
    /// How many times the run is validated, at even intervals, and on how many trials.
    pub validations: Option<usize>,
    pub validation_trials: Option<usize>,
}

impl Default for MageSettings {
    fn default() -> Self {
        Self {
            updates: 300,
            groups: 16,
            group_size: 8,
            minibatches: 2,
            pass_tokens: None,
            warm_up: None,
            seats: Seats::Both,
            one_opponent: false,
            mixed_groups: false,
            easy_start: None,
            wins_only: None,
            learning_rate: 1e-3,
            muon: None,
            clip: 0.2,
            kl_moves: 0.01,
            kl_reflections: 0.04,
            final_kl_reflections: 0.04,
            stray_penalty: 1.0,
            entropy: 0.0,
            final_entropy: 0.0,
            entropy_target: None,
            final_entropy_target: None,
            late_commitment: None,
            hold: 0.0,
            round_credit: None,
            early_round_credit: None,
            truth_penalty: None,
            plan_penalty: None,
            rule_credit: None,
            rule_bonus: None,
            prediction: None,
            validations: None,
            validation_trials: None,
        }
    }
}

impl MageSettings {
    pub(super) fn truth_penalty(&self) -> f64 {
        self.truth_penalty.unwrap_or(0.0)
    }

    pub(super) fn plan_penalty(&self) -> f64 {
        self.plan_penalty.unwrap_or(0.0)
    }

    pub(super) fn late_commitment(&self) -> f64 {
        self.late_commitment.unwrap_or(0.0)
    }

    pub(super) fn rule_bonus(&self) -> f64 {
        self.rule_bonus.unwrap_or(0.0)
    }

    pub(super) fn validation_trials(&self) -> usize {
        self.validation_trials.unwrap_or(512)
    }

    /// Whether a validation follows this update, counted from 0. One always follows the last.
    pub(super) fn validates_after(&self, update: usize) -> bool {
        let done_after = |updates| updates * self.validations.unwrap_or(0) / self.updates.max(1);
        done_after(update + 1) > done_after(update)
    }

    /// Whether the base model has to be run. Without the truth penalty it always is, so that the KL
    /// divergence, which is then the only sign of a decaying language, can be reported.
    pub(super) fn reads_base(&self) -> bool {
        let weights = [self.kl_moves, self.kl_reflections, self.final_kl_reflections];
        weights.iter().sum::<f64>() + self.stray_penalty > 0.0 || self.truth_penalty() == 0.0
    }

    /// The entropy controller's target at this update, if there is a controller.
    pub(super) fn entropy_target_at(&self, update: usize) -> Option<f64> {
        let [first, last] =
            [self.entropy_target, self.final_entropy_target].map(|it| it.unwrap_or(0.0));
        (first + last > 0.0).then(|| first + update as f64 / self.updates as f64 * (last - first))
    }

    /// Under `retry` any episode may be the one that counts.
    pub(super) fn round_credit_in(&self, episode: usize, rules: Rules) -> f64 {
        let counts = episode + 1 == rules.episodes || rules.protocol == Protocol::Retry;
        if counts { self.round_credit } else { self.early_round_credit }.unwrap_or(0.0)
    }

    pub(super) fn share_of_easy_tasks(self, update: usize) -> f64 {
        let span = self.easy_start.unwrap_or(0.0) * self.updates as f64;
        if (update as f64) < span { 1.0 - update as f64 / span } else { 0.0 }
    }

    /// The settings at this update: those that have a final value move to it in a straight line.
    pub(super) fn at(self, update: usize) -> Self {
        let along = update as f64 / self.updates as f64;
        let between = |first: f64, last: f64| first + along * (last - first);
        Self {
            hold: if along < self.late_commitment() {
                1.0 - (along / self.late_commitment()).powi(2)
            } else {
                0.0
            },
            entropy: between(self.entropy, self.final_entropy),
            kl_reflections: between(self.kl_reflections, self.final_kl_reflections),
            ..self
        }
    }
}

/// Each is off at 0.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AidSettings {
    /// The share of groups whose opponent is picked in proportion to the agent's regret against it.
    pub curriculum: f64,
    /// The updates whose experience is kept. Each update ends with one more minibatch, drawn from them.
    pub replay: usize,
    /// The mean stiffness of the springs that hold the weights which `other_games` need.
    pub ewc: f64,
    /// The share of groups that meet a frozen copy of the agent, or a best response to one.
    pub league: f64,
    /// The updates from one frozen copy to the next.
    pub league_every: usize,
}

impl Default for AidSettings {
    fn default() -> Self {
        Self { curriculum: 0.0, replay: 0, ewc: 0.0, league: 0.0, league_every: 10 }
    }
}

impl Recipe {
    /// The newest version of the format. Versions differ only in their defaults.
    pub const FORMAT: u32 = 2;

    /// The settings of the second stage, once the method has had its say. Every method that trains
    /// plays the same number of episodes.
    pub(super) fn for_method(&self) -> Self {
        let mut recipe = self.clone();
        recipe.rules.memory = self.method.memory().unwrap_or(self.rules.memory);
        match self.method {
            Method::React | Method::Reflexion | Method::AMem => recipe.mage.updates = 0,
            Method::Grpo | Method::Gigpo => {
                recipe.mage.groups *= std::mem::replace(&mut recipe.rules.episodes, 1);
                recipe.credit.step_weight *= f64::from(self.method == Method::Gigpo);
            }
            Method::Lamer => {
                (recipe.credit.reward, recipe.mage.one_opponent) = (Reward::Cumulative, true)
            }
            Method::Mage => {}
        }
        recipe
    }

    /// Checks that each setting is in its range, and that the settings suit each other and `game`. The
    /// names in `game` and `other_games` are for the caller to look up.
    pub fn validate_settings(&self, game: &dyn Game) -> Result<(), InputError> {
        self.rules.validate().map_err(|error| InputError(format!("rules.{error}")))?;
        let Self { model, warm_start, mage, credit, bonus, aids, .. } = self;
        let count = |value: usize| value as f64;
        let context = if model.context == 0 { 64 } else { model.context };
        let weight = |key, value: Option<f64>| (key, value.unwrap_or(0.0), 0.0, 100.0);
        let ranges = [
            ("format", self.format.into(), 1.0, Self::FORMAT.into()),
            ("model.layers", count(model.layers), 1.0, 32.0),
            ("model.width", count(model.width), 8.0, 1024.0),
            ("model.heads", count(model.heads), 1.0, 64.0),
            ("model.kv_heads", count(model.kv_heads), 1.0, count(model.heads)),
            ("model.hidden", count(model.hidden), 8.0, 4096.0),
            ("model.context", count(context), 64.0, 4096.0),
            ("model.rope_theta", model.rope_theta.unwrap_or(1.0), 1.0, 1e9),
            ("model.embedding_scale", model.embedding_scale.unwrap_or(1.0), 1.0, 100.0),
            ("model.vocabulary", count(model.vocabulary), 257.0, 65_536.0),
            ("model.temperature", model.temperature, 0.0, 10.0),
            ("model.lora_rank", count(model.lora_rank.unwrap_or(0)), 0.0, 1024.0),
            ("model.lora_alpha", model.lora_alpha.unwrap_or(1.0), 0.01, 4096.0),
            ("model.thought_tokens", count(model.thought_tokens.unwrap_or(0)), 0.0, 4096.0),
            ("model.reflection_tokens", count(model.reflection_tokens.unwrap_or(1)), 1.0, 4096.0),
            ("model.top_k", count(model.top_k.unwrap_or(0)), 0.0, 1e6),
            ("model.top_p", model.top_p.unwrap_or(1.0), 0.0, 1.0),
            ("mage.pass_tokens", count(mage.pass_tokens.unwrap_or(1)), 1.0, 1e6),
            ("mage.warm_up", count(mage.warm_up.unwrap_or(1)), 1.0, 1e7),
            ("warm_start.steps", count(warm_start.steps), 0.0, 1e7),
            ("warm_start.meta_episodes", count(warm_start.meta_episodes), 1.0, 4096.0),
            ("warm_start.draws", count(warm_start.draws.unwrap_or(1)), 1.0, 256.0),
            ("warm_start.learning_rate", warm_start.learning_rate, 0.0, 1.0),
            ("warm_start.weight_decay", warm_start.weight_decay, 0.0, 1.0),
            ("mage.updates", count(mage.updates), 0.0, 1e7),
            ("mage.groups", count(mage.groups), 1.0, 512.0),
            ("mage.group_size", count(mage.group_size), 2.0, 64.0),
            ("mage.minibatches", count(mage.minibatches), 1.0, count(mage.groups)),
            ("mage.learning_rate", mage.learning_rate, 0.0, 1.0),
            ("mage.easy_start", mage.easy_start.unwrap_or(0.0), 0.0, 1.0),
            ("mage.clip", mage.clip, 0.0, 1.0),
            ("mage.kl_moves", mage.kl_moves, 0.0, 100.0),
            ("mage.kl_reflections", mage.kl_reflections, 0.0, 100.0),
            ("mage.final_kl_reflections", mage.final_kl_reflections, 0.0, 100.0),
            ("mage.stray_penalty", mage.stray_penalty, 0.0, 100.0),
            ("mage.entropy", mage.entropy, 0.0, 100.0),
            ("mage.final_entropy", mage.final_entropy, 0.0, 100.0),
            ("mage.entropy_target", mage.entropy_target.unwrap_or(0.0), 0.0, 1.0),
            ("mage.final_entropy_target", mage.final_entropy_target.unwrap_or(0.0), 0.0, 1.0),
            ("mage.late_commitment", mage.late_commitment(), 0.0, 10.0),
            weight("mage.round_credit", mage.round_credit),
            weight("mage.early_round_credit", mage.early_round_credit),
            weight("mage.truth_penalty", mage.truth_penalty),
            weight("mage.plan_penalty", mage.plan_penalty),
            weight("mage.rule_bonus", mage.rule_bonus),
            weight("mage.prediction", mage.prediction),
            weight("warm_start.prediction", warm_start.prediction),
            ("mage.validations", count(mage.validations.unwrap_or(0)), 0.0, 1e4),
            ("mage.validation_trials", count(mage.validation_trials()), 1.0, 1e6),
            ("credit.gamma_step", credit.gamma_step, 0.0, 1.0),
            ("credit.gamma_episode", credit.gamma_episode, 0.0, 1.0),
            ("credit.step_weight", credit.step_weight, 0.0, 100.0),
            ("bonus.novelty", bonus.novelty, 0.0, 100.0),
            ("bonus.repeat_penalty", bonus.repeat_penalty, 0.0, 100.0),
            ("bonus.curiosity", bonus.curiosity, 0.0, 100.0),
            ("aids.curriculum", aids.curriculum, 0.0, 1.0),
            ("aids.replay", count(aids.replay), 0.0, 32.0),
            ("aids.ewc", aids.ewc, 0.0, 1e6),
            ("aids.league", aids.league, 0.0, 1.0),
            ("aids.league_every", count(aids.league_every), 1.0, 1e7),
        ];
        for (key, value, least, most) in ranges {
            if !(least..=most).contains(&value) {
                return Err(InputError(format!(
                    "{key} is {value}; it must be from {least} to {most}"
                )));
            }
        }
        let multiples = [
            ("model.width", model.width, 8 * model.heads, " (8 × model.heads)"),
            ("model.heads", model.heads, model.kv_heads, " (model.kv_heads)"),
            ("model.hidden", model.hidden, 8, ""),
            ("model.context", model.context, 8, ""),
        ];
        for (key, value, step, why) in multiples {
            if !value.is_multiple_of(step) {
                return Err(InputError(format!(
                    "{key} is {value}; it must be a multiple of {step}{why}"
                )));
            }
        }
        let conflicts = [
            (
                aids.league > 0.0 && game.tabular().is_none(),
                "aids.league needs a game whose whole policy can be written out, such as kuhn",
            ),
            (
                aids.ewc > 0.0 && self.other_games.is_empty(),
                "aids.ewc needs other_games to protect",
            ),
            (
                model.lora().is_some() && (aids.ewc > 0.0 || mage.muon == Some(true)),
                "aids.ewc and mage.muon work on whole weights, so they cannot go with model.lora_rank",
            ),
            (self.base.is_none() && model.sets_a_manner(), NO_CHAT),
            (
                warm_start.teacher() == Teacher::Tutor && warm_start.prediction > Some(0.0),
                "warm_start.prediction does nothing with a tutor; set warm_start.teacher to generic",
            ),
            (
                mage.rule_bonus() > 0.0
                    && (mage.rule_credit != Some(true) || mage.truth_penalty() == 0.0),
                "mage.rule_bonus needs mage.rule_credit and mage.truth_penalty",
            ),
            (
                self.rules.memory == MemoryMode::Archive,
                "rules.memory cannot be archive in training; that is for method a-mem",
            ),
        ];
        if let Some((_, cause)) = conflicts.into_iter().find(|(holds, _)| *holds) {
            return Err(InputError(cause.into()));
        }
        let config = model.config(model.vocabulary, context);
        config.validate().map_err(|cause| InputError(format!("model: {cause}")))
    }
}
