#[test]
fn a_tag_may_have_a_prefix() {
    assert_eq!(library::version_in(r#"{"tag": "v1.2.3"}"#).unwrap().minor, 2);
}
