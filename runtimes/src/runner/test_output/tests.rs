use super::*;

const CHECKOUT: &str = "/trees/one";

/// Reads `output` whole and in small chunks, which must come to the same.
fn check(output: &str) -> Summary {
    let read = |size| {
        let mut reader = TestOutput::new(&[&Path::new(CHECKOUT).join("web")]);
        output.as_bytes().chunks(size).for_each(|chunk| reader.push(chunk));
        reader.finish(false)
    };
    let whole = read(usize::MAX);
    assert_eq!(format!("{whole:?}"), format!("{:?}", read(3)));
    whole
}

#[rustfmt::skip]
const FAILURES: &[(&str, &[&str])] = &[
    ("FAILED test_old", &["test_old"]),
    ("FAILED b: got 3\nFAILED a (0.2s)\nFAIL: c\nFAIL d\nFAILED b - got 4", &["a", "b", "c", "d"]),
    ("10%\r\x1b[2K\x1b[31mFAILED\x1b(B\x1b[m \x1b]8;;file:///a\x1b\\a\x1b]8;;\x07\r\n", &["a"]),
    ("ERROR connection\nERROR: no\n✖ 3 problems (3 errors, 0 warnings)\n  1) a:\n  ● b\nFAIL", &[]),
    (
        "t/a.py::test_p[a - b] FAILED   [ 28%]\n=== short test summary info ===\n\
         FAILED t/a.py::test_p[a - b] - Error: no - way [1]\nSUBFAILED(i=1) t/a.py::T::test_s - Error\n\
         ERROR t/b.py\nERROR t/sub - ImportError",
        &["t/a.py::T::test_s", "t/a.py::test_p[a - b]", "t/b.py", "t/sub"],
    ),
    ("ImportError while loading conftest '/trees/one/api/conftest.py'.", &["api/conftest.py"]),
    (
        "ERROR: test_e (a.T.test_e)\nFAIL: test_s (a.T.test_s) (i=<A at 0x7f00aa12>)\nFAILED (failures=1, errors=1)",
        &["test_e (a.T.test_e)", "test_s (a.T.test_s) (i=<A>)"],
    ),
    (
        "     Running unittests src/lib.rs (target/debug/deps/demo-0123456789abcdef)\n\
         test a - should panic ... FAILED\nfailures:\n---- a stdout ----\n    noise\nfailures:\n    a\n\
         test result: FAILED.\n     Running tests/it.rs (/out/deps/it-0123456789abcdef)\ntest a ... FAILED\n   \
         Doc-tests demo\ntest src/lib.rs - f (line 12) ... FAILED",
        &["demo Doc-tests > src/lib.rs - f", "demo src/lib.rs > a", "it tests/it.rs > a"],
    ),
    ("a --- FAILED\nfailures:\n    a\n", &["a"]),
    ("error: could not compile `demo` (lib test) due to 2 previous errors", &["could not compile `demo`"]),
    (
        "        FAIL [   0.006s] (2/3) demo a\n  TRY 1 FAIL [   0.089s] (───) demo flaky\n     \
         Summary [   0.173s] 3 tests run\n  TRY 2 FAIL [   0.082s] (1/3) demo b\n     SIGSEGV [   1.0s] demo c",
        &["demo a", "demo b", "demo c"],
    ),
    (
        "--- FAIL: TestF (0.00s)\n    --- FAIL: TestF/s (0.00s)\nFAIL\nFAIL\tm/a\t0.008s\n\
         FAIL\tm/b [build failed]\npanic: 1\nFAIL\tm/e\t0.005s\nFAIL",
        &["m/a > TestF", "m/a > TestF/s", "m/b [build failed]", "m/e"],
    ),
    (
        "FAIL ./a.test.js (5.1 s)\n  ● Console\n  ● sum › adds\nFAIL ./b.test.js\n  ● Test suite failed to run",
        &["a.test.js > sum › adds", "b.test.js > Test suite failed to run"],
    ),
    (
        "   × sum > adds 4ms\n FAIL  b.test.js [ b.test.js ]\n FAIL  a.test.js > sum > adds",
        &["a.test.js > sum > adds", "b.test.js"],
    ),
    (
        "  1) top\n  1 passing (5ms)\n  2 failing\n\n  1) top:\n     Error: y\n  2) sum\n       in\n         adds:\n",
        &["sum > in > adds", "top"],
    ),
    (
        "# Subtest: sum\n    # Subtest: adds\n    not ok 1 - adds\n      location: '/trees/one/web/a.js:1:81'\n\
         not ok 2 - /trees/one/web/b.js\n  location: '/trees/one/web/b.js:1:1'\nnot ok 3 - c # TODO\nnot ok 4 bats",
        &["a.js > sum > adds", "b.js", "bats"],
    ),
    (
        "▶ sum\n  ✖ adds (0.95ms)\n✖ sum (2.5ms)\n✖ failing tests:\ntest at a.js:1:81\n✖ adds (0.95ms)",
        &["a.js > sum > adds", "sum"],
    ),
    (
        "a.test.js:\n(fail) sum > adds [0.27ms]\nb.test.js:\n# Unhandled error between tests\n\
         1 tests failed:\n(fail) sum > adds [0.27ms]",
        &["a.test.js > sum > adds", "b.test.js > Unhandled error between tests"],
    ),
    (
        "rspec ./spec/a.rb:2 # Sum adds\nrspec './spec/a.rb[1:2]' # Sum is 2\nAn error occurred while loading b.rb.",
        &["An error occurred while loading b.rb", "spec/a.rb > Sum adds", "spec/a.rb > Sum is 2"],
    ),
    (
        "  1) Failure:\nSum#test_0001_adds up [test/a.rb:7]:\n  2) Error:\nSumTest#test_e:\n  3) Skipped:\nA#test_s:",
        &["Sum#test_adds up", "SumTest#test_e"],
    ),
    (
        "There were 3 failures:\n1) A\\T::testF\n2) T::testD with data set #0 (1)\n\
         3) T::testD with data set \"n\" (2)\nThere was 1 risky test:\n1) T::testRisky",
        &["A\\T::testF", "T::testD > \"n\"", "T::testD > (1)"],
    ),
    (
        "[ERROR] Tests run: 2, Failures: 1, Time elapsed: 0.1 s <<< FAILURE! -- in x.T\n\
         [ERROR] x.T.f -- Time elapsed: 0.01 s <<< FAILURE!\ne(x.T)  Time elapsed: 0 sec  <<< ERROR!\n\
         [ERROR] /trees/one/web/A.java:[3,1] cannot find symbol",
        &["A.java", "e(x.T)", "x.T.f"],
    ),
    ("SumTest > adds() FAILED\n> Task :compileJava FAILED\nBUILD FAILED in 2s", &[":compileJava", "SumTest > adds()"]),
    ("packages/a test: FAILED x\n@s/b:test: FAILED x", &["@s/b > x", "packages/a > x"]),
];

/// The last line of each says that nothing ran.
const IDLE: &[&str] = &[
    "no tests ran in 0.00s",
    "collected 2 items\n1 skipped, 1 deselected in 0.01s",
    "Ran 0 tests in 0.000s",
    "Ran 2 tests in 0.000s\nOK (skipped=2)",
    "running 0 tests",
    "running 1 test\ntest result: ok. 0 passed; 0 failed; 1 ignored; 0 measured; 3 filtered out",
    "     Summary [   0.000s] 0 tests run: 0 passed, 4 skipped",
    "?   \tm/c\t[no test files]",
    "ok  \tm/a\t0.002s [no tests to run]",
    "No tests found, exiting with code 0",
    "Test Suites: 1 passed, 1 total\nTests:       1 skipped, 1 todo, 2 total",
    "No test files found, exiting with code 0",
    "      Tests  1 skipped | 1 todo (2)",
    "  0 passing (1ms)",
    " 0 pass",
    "    ok 1 - a # SKIP\nok 1 - suite\n# pass 0",
    "✔ suite (1.8ms)\nℹ pass 0",
    "0 examples, 0 failures",
    "1 example, 0 failures, 1 pending",
    "1 runs, 0 assertions, 0 failures, 0 errors, 1 skips",
    "No tests executed!",
    "Tests: 1, Assertions: 0, Skipped: 1.",
    "[WARNING] Tests run: 2, Failures: 0, Errors: 0, Skipped: 2",
    "[INFO] Tests are skipped.",
    "> Task :testClasses UP-TO-DATE\n> Task :test NO-SOURCE",
    "cc a.c\nmake: 'test' is up to date.",
    "make[1]: Entering directory '/a'\nmake[1]: Nothing to be done for 'unit'.",
];

/// Each shows that a test ran, whatever else the output says.
const BUSY: &[&str] = &[
    "=== 1 passed, 9 skipped in 0.01s ===",
    "Ran 2 tests in 0.000s\nOK (skipped=1)",
    "Ran 2 tests in 0.000s\nOK",
    "test result: ok. 10 passed; 0 failed; 0 ignored",
    "ok  \tm/a\t(cached)",
    "--- SKIP: TestS (0.00s)\n--- PASS: TestP (0.00s)\nok  \tm/a\t0.1s",
    "Tests:       1 skipped, 1 passed, 2 total",
    "  1 passing (5ms)",
    "# pass 1",
    "ok 1 adds",
    "2 examples, 0 failures, 1 pending",
    "4 runs, 2 assertions, 0 failures, 0 errors, 1 skips",
    "OK (1 test, 1 assertion)",
    "[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0",
    "> Task :app:test",
];

#[test]
fn failed_tests_are_named() {
    for (output, expected) in FAILURES {
        assert_eq!(check(output).failed_tests, *expected, "{output}");
    }
}

#[test]
fn a_run_of_nothing_is_noticed() {
    for output in IDLE {
        let last = output.lines().last().map(|line| line.trim().replace('\t', " "));
        assert_eq!(check(output).ran_nothing, last, "{output}");
    }
    assert!(check("--- SKIP: TestS (0.00s)\nPASS\nok  \tm/d\t0.004s").ran_nothing.is_some());
}

#[test]
fn one_test_that_ran_is_enough() {
    for output in BUSY {
        assert_eq!(
            check(&format!("running 0 tests\n{output}\nrunning 0 tests")).ran_nothing,
            None,
            "{output}"
        );
    }
    assert_eq!(check("make[1]: Nothing to be done for 'all'.\n./run-tests").ran_nothing, None);
}

#[test]
fn a_check_that_passed_has_no_failed_tests() {
    let mut reader = TestOutput::new(&[]);
    reader.push(b"FAILED on purpose\n");
    assert!(reader.finish(true).failed_tests.is_empty());
}

#[test]
fn names_are_bounded_whatever_their_order() {
    let mut lines: Vec<_> = (0..1_100).map(|number| format!("FAILED {number}")).collect();
    let forward = check(&lines.join("\n")).failed_tests;
    lines.reverse();
    assert_eq!(forward.len(), names::MAX_NAMES);
    assert_eq!(forward, check(&lines.join("\n")).failed_tests);

    let long = "é".repeat(300);
    let names = check(&format!("{}\nFAILED {long}a\nFAILED {long}b", "x".repeat(10_000))).failed_tests;
    assert_eq!(names.iter().map(|name| name.chars().count()).collect::<Vec<_>>(), [200, 200]);
}

#[test]
fn fuzz_test_output() {
    let failures = FAILURES.iter().map(|(output, _)| output);
    let samples: Vec<_> = failures.chain(IDLE).chain(BUSY).collect();
    coli_fuzz::text(&samples, |output| {
        let findings = check(output);
        assert!(findings.failed_tests.is_sorted());
        for text in findings.failed_tests.iter().chain(&findings.ran_nothing) {
            assert!(text.chars().count() <= names::MAX_NAME_CHARS);
            assert!(!text.contains(char::is_control), "{text:?}");
        }
    });
}
