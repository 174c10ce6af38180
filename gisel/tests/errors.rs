//! What an author sees for each mistake in the DSL. `TRYBUILD=overwrite` rewrites the expected messages.

#[test]
fn mistakes_are_reported_on_the_authors_own_tokens() {
    trybuild::TestCases::new().compile_fail("tests/errors/*.rs");
}
