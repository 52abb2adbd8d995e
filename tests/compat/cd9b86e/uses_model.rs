//! `mage-model`: the release's model files, prompts, LoRA and sampling.

use burn::tensor::{Device, Tensor};
use futures::executor::block_on;
use mage_core::{Game, MemoryMode, Method, Prompt, Question, Seed};
use mage_games::kuhn::Kuhn;
use mage_model::{
    Adapter, Backbone, Chat, Config, Decoder, Error, Files, Fitted, Folder, Lora, Manner, Matrix,
    Message, Model, Node, Precision, Probe, Session, Settings, Token, TokenTree, Tokenizer,
    Weights, product, read,
    sampling::{Fork, draw, softmax, truncate},
    sha256,
};

use crate::common::{assert_near, bytes, folder, text};

/// The logits after `tokens`, from one forward pass without a KV cache.
fn logits(decoder: &Decoder, tokens: &[Token]) -> Vec<f64> {
    let mut tree = TokenTree::default();
    let nodes: Vec<Node> = tree.insert(tokens);
    assert_eq!(tree.size(), tokens.len());
    let last = block_on(read(decoder.logits(&tree, &nodes[nodes.len() - 1..]))).unwrap();
    last.into_iter().map(f64::from).collect()
}

fn kind(error: Error) -> &'static str {
    match error {
        Error::File { file, cause: _ } => file,
        Error::ContextFull { needed: _, context: _ } => "context",
        Error::Device(_) => "device",
        Error::SelfCheck(_) => "self-check",
    }
}

#[test]
fn a_saved_model_of_the_release_reproduces_its_probe() {
    let (file, device) = (|name| bytes(&format!("samples/run/float/mage/{name}")), Device::flex());
    let files = Files {
        manifest: Some(file(Files::MANIFEST)),
        config: file(Files::CONFIG),
        tokenizer: file(Files::TOKENIZER),
        weights: file(Files::WEIGHTS),
    };
    let saved: Folder = Folder::from_files(&files).unwrap();
    let settings = Settings {
        game: Some("kuhn".into()),
        temperature: 0.5,
        memory_entries: 1,
        memory: Some(MemoryMode::Reflection),
        method: Some(Method::Mage),
    };
    assert_eq!(saved.settings, settings);
    assert_eq!(Config::from_json(&files.config).unwrap(), saved.config);
    assert_eq!(Tokenizer::from_bytes(&files.tokenizer).unwrap().size(), saved.tokenizer.size());
    let model = block_on(saved.load_checked_in(&device, Precision::F32)).unwrap();
    let probe: &Probe = saved.probe.as_ref().unwrap();
    assert!(block_on(probe.check(&model)).unwrap() < 1e-3);

    let int8 = block_on(saved.quantized(&device)).unwrap();
    assert!(int8.weights.is_int8() && int8.weights == folder("samples/run/int8/mage").weights);
    assert_eq!(Folder::from_files(&int8.to_files()).unwrap().weights, int8.weights);
    assert!(serde_json::from_slice::<serde_json::Value>(&saved.tokenizer_config()).is_ok());

    let damaged = Files { weights: Vec::new(), ..files };
    assert_eq!(Folder::from_files(&damaged).err().map(kind), Some("model.safetensors"));
    let other = Folder { weights: Weights::random(&saved.config, Seed(0)), ..saved };
    assert_eq!(block_on(other.load_checked(&device)).err().map(kind), Some("self-check"));
}

#[test]
fn a_chat_model_gives_the_text_tokens_and_logits_of_transformers() {
    #[derive(serde::Deserialize)]
    struct Expected {
        chat: Vec<Message>,
        text: String,
        tokens: Vec<Token>,
        logits: Vec<f64>,
    }

    let expected: Expected = serde_json::from_str(&text("samples/chat/expected.json")).unwrap();
    for name in [Files::INDEX, Files::TOKENIZER_CONFIG, Files::CHAT_TEMPLATE] {
        assert!(!bytes(&format!("samples/chat/{name}")).is_empty());
    }
    let Model { decoder, tokenizer, settings } = folder("samples/chat").load(&Device::flex());
    assert_eq!(settings, Settings::default());
    let chat: Option<Chat> = tokenizer.chat();
    let tokenizer = tokenizer.with_chat(chat).unwrap();
    let first = Message { role: "system".into(), content: "You play Kuhn poker.".into() };
    assert_eq!([&expected.chat[0], &Message::new("system", &first.content)], [&first; 2]);
    assert_eq!(tokenizer.render_chat(&expected.chat).unwrap(), expected.text);
    assert_eq!(tokenizer.encode_chat(&expected.chat).unwrap(), expected.tokens);
    assert!(tokenizer.is_special(256) && tokenizer.spell(256).unwrap() == "<|open|>");
    assert_near(&logits(&decoder, &expected.tokens), &expected.logits, 1e-3);

    let mut session = Session::new(&decoder);
    let end = *session.tree().insert(&expected.tokens).last().unwrap();
    assert_near(&block_on(session.logits(&[end])).unwrap(), &expected.logits, 1e-3);
}

#[test]
fn a_chat_model_is_told_the_rules_and_asked_in_its_manner() {
    let mut model = folder("samples/chat").load(&Device::flex());
    assert_eq!(model.tokenizer.manner(), Some(&Manner::default()));
    model.brief(&Kuhn);
    let manner: &mut Manner = model.tokenizer.manner_mut().unwrap();
    assert_eq!(manner.rules, Kuhn.rules());
    (manner.thought_tokens, manner.reflection_tokens, manner.top_k, manner.top_p) = (2, 4, 0, 1.0);

    let prompt = Prompt { memory: Vec::new(), episode: vec!["\nI hold K.".into()] };
    let question = Question { prompt, legal: Some(vec![" I bet.".into()]), seed: Seed(0) };
    let fitted: Fitted = model.fit_chat(&question, 8).unwrap();
    assert_eq!(model.encode_chat(&question, 8).unwrap(), fitted.tokens);
    let asked = model.tokenizer.decode(&fitted.tokens).unwrap();
    assert!(asked.contains(&Kuhn.rules()) && asked.contains("Thought:") && !fitted.forgets);
}

#[test]
fn a_pocket_model_forgets_its_oldest_memory() {
    let model = folder("samples/run/int8/mage").load(&Device::flex());
    let note = |text: &str| vec![Prompt::CUE.to_owned(), text.to_owned()];
    let prompt =
        Prompt { memory: vec![note(" Old."), note(" New.")], episode: vec![" Go.".into()] };
    let Fitted { tokens, forgets, .. } = model.fit(&prompt, 1).unwrap();
    assert!(forgets && tokens[0] == Tokenizer::END && model.tokenizer.manner().is_none());
    assert_eq!(model.tokenizer.decode(&tokens[1..]).unwrap(), "\nNote: New. Go.");
    assert_eq!(model.encode(&prompt, 1).unwrap(), tokens);
    assert_eq!(model.encode(&prompt, 128).err().map(kind), Some("context"));
    assert!(model.forgetting().contains("128"));
}

#[test]
fn an_adapter_gives_the_same_logits_merged_or_apart() {
    let (file, device) = (|name| bytes(&format!("samples/adapter/{name}")), Device::flex());
    let adapter = Adapter {
        config: file(Adapter::CONFIG),
        weights: file(Adapter::WEIGHTS),
        manifest: Some(file(Files::MANIFEST)),
    };
    let (base, lora, tokens) = (folder("samples/chat"), Lora { rank: 2, alpha: 32.0 }, [1, 2, 3]);
    let factors = lora.from_bytes(&base.config, &adapter.weights).unwrap();
    let backbone = Backbone::load(&base.config, &base.weights, &device, Precision::F32);
    let adapted = |it: &Weights| logits(&backbone.adapted(lora, &it.to_tensors(&device)), &tokens);
    let merged = adapter.merged(base.clone()).unwrap().load(&device);
    assert_near(&adapted(&factors), &logits(&merged.decoder, &tokens), 1e-3);
    let unchanged = adapted(&lora.start(&base.config, Seed(0)));
    assert_near(&unchanged, &logits(&backbone.decoder(), &tokens), 1e-4);

    let values: usize = factors.0.iter().map(|matrix| matrix.floats().len()).sum();
    assert_eq!(lora.parameters(&base.config), values);
    let again = Adapter::new(&adapter.base().unwrap(), &merged, lora, &factors);
    assert_eq!(again.base().unwrap(), "../chat");
    assert_eq!(again.weights, lora.to_bytes(&base.config, &factors));
    assert_eq!(adapter.beneath(base).unwrap().tokenizer.manner().unwrap().thought_tokens, 3);
}

#[test]
fn a_model_is_built_from_nothing() {
    let (tokenizer, device) = (Tokenizer::of_phrases(&[" I bet.".into()]).unwrap(), Device::flex());
    // There is a token for the end of a text, one for each byte, and one for the phrase.
    assert_eq!((tokenizer.size(), tokenizer.encode([" I bet."]).unwrap()), (258, vec![257]));
    let trained = Tokenizer::train(&["a b".into()], mage_games::WORDS, 300).unwrap();
    let trained = Tokenizer::from_bytes(&trained.to_bytes()).unwrap();
    assert_eq!(trained.decode(&trained.encode(["naïve"]).unwrap()).unwrap(), "naïve");

    let config = Config {
        model_type: "llama".into(),
        vocab_size: 264,
        hidden_size: 8,
        intermediate_size: 8,
        num_hidden_layers: 1,
        num_attention_heads: 1,
        num_key_value_heads: 1,
        head_dim: None,
        max_position_embeddings: 64,
        rms_norm_eps: 1e-5,
        rope_theta: 100.0,
        rope_scaling: None,
        tie_word_embeddings: true,
        bos_token_id: Tokenizer::END,
        eos_token_id: Tokenizer::END,
    };
    assert!(config.validate().is_ok() && !config.is_large());
    // The embeddings, the layer's seven matrices, and three norms.
    assert_eq!(config.parameters(), 264 * 8 + 7 * 8 * 8 + 3 * 8);
    assert_eq!((config.head_size(), config.cache_bytes(), Precision::Bf16.bytes()), (8, 64, 2));

    let weights = Weights::random(&config, Seed(0));
    let tensors: Vec<Tensor<2>> = weights.to_tensors(&device);
    let stored = Weights::from_bytes(&config, &weights.to_bytes(&config)).unwrap();
    assert_eq!(block_on(Weights::from_tensors(&tensors)).unwrap(), stored);
    assert!(stored.fingerprint() == weights.fingerprint() && weights.quantized().is_int8());
    let loaded = Decoder::load(&config, &weights, &device);
    assert!(loaded.is_on_cpu() && !loaded.holds_int8() && *loaded.config() == config);
    let in_f32 = Decoder::from_tensors_in(&config, &tensors, Precision::F32);
    for decoder in [Decoder::from_tensors(&config, &tensors), in_f32] {
        assert_near(&logits(&decoder, &[0, 257]), &logits(&loaded, &[0, 257]), 1e-5);
    }

    let Weights(matrices) = &weights;
    let embeddings: &Matrix = &matrices[0];
    let squares = product(embeddings.to_tensor(&device), embeddings.to_tensor(&device));
    let first: f32 = embeddings.floats()[..8].iter().map(|value| value * value).sum();
    assert_near(&block_on(read(squares)).unwrap()[..1], &[first.into()], 1e-5);

    let saved = Folder { config, tokenizer, weights, settings: Settings::default(), probe: None };
    let model = saved.load(&device);
    let probe = block_on(Probe::record(&model, " I bet.")).unwrap();
    assert!(block_on(probe.check(&model)).unwrap() < 1e-6);
    let (mut session, mut cached) = (Session::new(&model.decoder), Vec::new());
    let start = session.tree().child(None, Tokenizer::END);
    block_on(session.write_logits(&[start], &mut cached)).unwrap();
    assert_near(&cached, &logits(&loaded, &[Tokenizer::END]), 1e-4);
}

#[test]
fn sampling_follows_the_softmax() {
    let mut logits = [0.0, 3f32.ln()];
    assert_near(&softmax(&logits, 1.0), &[0.25, 0.75], 1e-4);
    let fork = Fork { prefix: vec![5], options: vec![0, 1] };
    assert_near(&fork.odds(&logits, 0.5), &[0.1, 0.9], 1e-4);
    assert_eq!((fork.taken_by(&[5, 1]), fork.taken_by(&[6, 1])), (Some(1), None));
    assert_eq!(Fork::among(&[vec![5, 0], vec![5, 1]]), [fork]);
    assert_eq!(draw(&mut logits, 0.0, &mut Seed(0).dice()), (1, 1.0));
    let mut odds = [0.2, 0.5, 0.3];
    truncate(&mut odds, 2, 1.0);
    assert_near(&odds, &[0.0, 0.625, 0.375], 1e-9);
    assert!(sha256(b"abc").starts_with("ba7816bf8f01cfea"));
}
