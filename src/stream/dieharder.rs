//! A stream's words through Robert G. Brown's test suite: `make dieharder`.

use std::io::Write;
use std::process::{Command, Stdio};

use super::name::child_key;
use super::{Bits, Field, Key};

/// Diehard's birthdays, 6x8 rank, bitstream, count-the-1s, parking lot, 3-D sphere, squeeze, runs
/// and craps; STS monobit and runs; RGB Kolmogorov-Smirnov; DAB byte distribution and DCT.
const TESTS: [u32; 14] = [0, 3, 4, 8, 10, 12, 13, 15, 16, 100, 101, 204, 205, 206];

#[test]
#[ignore = "needs dieharder and takes minutes"]
fn words_pass_alone_and_interleaved() {
    let parent = Key::from_seed([42]);
    let seeds = Vec::from_iter((0..16).map(|seed| Key::from_seed([seed])));
    let children = Vec::from_iter((0..16).map(|number| parent.spawned(number)));
    let named = Vec::from_iter((0..16).map(|id| Key::new(child_key(parent.bytes(), id))));
    for (name, keys) in
        [("one seed", vec![parent]), ("seeds", seeds), ("children", children), ("named", named)]
    {
        for test in TESTS {
            let report = run(test, &keys);
            report
                .lines()
                .filter(|line| line.contains('|'))
                .for_each(|line| println!("{name}: {line}"));
            assert!(report.contains("PASSED") && !report.contains("FAILED"), "{report}");
        }
    }
}

/// Feeds one word of each key in turn.
fn run(test: u32, keys: &[Key]) -> String {
    let mut child = Command::new("dieharder")
        .args(
            format!("-g 200 -Y 1 -k 2 -D test_name -D pvalues -D assessment -d {test}").split(' '),
        )
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("dieharder is installed");
    let mut input = child.stdin.take().unwrap();
    let (mut words, mut blocks) = (vec![[0; 4]; 1024 * keys.len()], [[0; 16]; 257]);
    for start in (0..).step_by(1024) {
        for (turn, key) in keys.iter().enumerate() {
            let own = Bits::One(key).read_many(Field::Word, start, 1024, &mut blocks).as_chunks().0;
            words[turn..]
                .iter_mut()
                .step_by(keys.len())
                .zip(own)
                .for_each(|(to, word)| *to = *word);
        }
        if input.write_all(words.as_flattened()).is_err() {
            break;
        }
    }
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}
