#[test]
fn the_major_comes_first() {
    assert_eq!(sample::major("1.2.3"), 1);
}
