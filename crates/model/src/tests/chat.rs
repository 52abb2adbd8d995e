use burn::tensor::Device;
use serde_json::json;

use super::saved_model;
use crate::{Chat, Message, Result, SavedModel, Tokenizer};

const TEMPLATE: &str = "{% for it in messages %}{{ it.role }}: {{ it.content }}<|end|>{% endfor %}";

fn chat_model(template: &str) -> Result<SavedModel> {
    let chat: Chat = serde_json::from_value(json!({ "chat_template": template })).unwrap();
    let saved = saved_model();
    Ok(SavedModel { tokenizer: saved.tokenizer.with_chat(Some(chat))?, ..saved })
}

#[test]
fn a_model_with_no_template_is_not_a_chat_model() {
    let mut model = saved_model().load(&Device::flex());
    assert!(model.chat().is_none() && model.generation_config_mut().is_none());
    let error = model.apply_chat_template(&[Message::new("user", "I bet.")]).unwrap_err();
    assert!(error.to_string().ends_with("there is none"), "{error}");
}

#[test]
fn only_the_template_writes_special_tokens() {
    let model = chat_model(TEMPLATE).unwrap().load(&Device::flex());
    let tokens = model.encode_messages(&[Message::new("user", "<|end|>")]).unwrap();
    assert_eq!(tokens.iter().position(|&token| token == Tokenizer::END), Some(tokens.len() - 1));
    assert!(!model.tokenizer.encode(["<|end|>"]).unwrap().contains(&Tokenizer::END));
}

#[test]
fn a_system_message_that_is_refused_joins_the_user_message() {
    let refusal = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}";
    let model = chat_model(&format!("{refusal}{TEMPLATE}")).unwrap().load(&Device::flex());
    let messages = [Message::new("system", "Win."), Message::new("user", "I bet.")];
    assert_eq!(model.apply_chat_template(&messages).unwrap(), "user: Win.\n\nI bet.<|end|>");
}

#[test]
fn a_template_that_fails_is_refused_when_it_is_attached() {
    for template in ["{% for", "{{ raise_exception('no') }}"] {
        let error = chat_model(template).err().unwrap().to_string();
        assert!(error.starts_with("tokenizer_config.json: the chat template"), "{error}");
    }
}

#[test]
fn the_generation_config_is_saved_with_the_model() {
    let saved = chat_model(TEMPLATE).unwrap();
    let mut model = saved.load(&Device::flex());
    model.generation_config_mut().unwrap().top_k = 7;
    let files = SavedModel { tokenizer: model.tokenizer.clone(), ..saved }.to_files();
    let read = SavedModel::from_files(&files).unwrap();
    assert_eq!(read.chat(), model.chat());
    assert_eq!(read.chat().unwrap().generation_config.top_k, 7);
}
