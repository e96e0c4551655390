use serde_json::{Value, json};

use super::*;

fn verdict(policy: Policy, evidence: &Value) -> Verdict {
    classify(&serde_json::from_value(evidence.clone()).unwrap(), &policy)
}

fn state(policy: Policy, evidence: &Value) -> ProgramState {
    verdict(policy, evidence).state
}

/// The benchmark's `corpus-evidence` group saves these rows. The screen, not the classifier, has
/// told which are early.
fn saved_evidence() -> impl Iterator<Item = (&'static str, &'static str, Evidence)> {
    // Not embedded, since the published crate does not have it.
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/classifier/evidence.tsv");
    std::fs::read_to_string(path).unwrap().leak().lines().map(|row| {
        let [_, _, moment, json] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        (row, moment, serde_json::from_str(json).unwrap())
    })
}

#[test]
fn real_programs_are_done_at_the_right_moment() {
    let mut moments = std::collections::BTreeSet::new();
    for (row, moment, evidence) in saved_evidence() {
        let verdict = classify(&evidence, &Policy::STEP);
        let is_right = match moment {
            "early" => verdict.state != Waiting,
            "done" => verdict.state == Waiting,
            _ => verdict.wants_input(),
        };
        assert!(is_right, "{verdict}: {row}");
        moments.insert(moment);
    }
    assert!(moments.iter().eq(&["done", "early", "guessed"]));
}

#[test]
fn work_is_never_taken_for_a_question() {
    for (row, _, evidence) in saved_evidence().filter(|(_, moment, _)| *moment == "early") {
        assert_ne!(classify(&evidence, &Policy::QUESTION).state, Waiting, "{row}");
    }
}

#[test]
fn nothing_is_certain_without_the_kernel() {
    for (row, _, evidence) in saved_evidence() {
        let evidence = Evidence { status: None, job: JobEvidence::default(), ..evidence };
        for policy in [Policy::STEP, Policy::QUESTION, Policy::SECRET, Policy::DELIVERY] {
            assert!(matches!(classify(&evidence, &policy).state, Working | Guess), "{row}");
        }
    }
}

#[test]
fn a_reader_is_not_done_with_input_unread_or_a_frame_open() {
    for (field, reason) in [("unread_input", Reason::UnreadInput), ("mid_update", Reason::Drawing)]
    {
        let evidence =
            json!({"job": {"activity": {"reading": {"alone": true}}}, "terminal": {field: true}});
        assert_eq!(verdict(Policy::STEP, &evidence), working(reason));
    }
}

#[test]
fn a_server_has_taken_its_input_but_asks_nothing() {
    let server = json!({
        "job": {"activity": {"reading": {"watches_socket": true}}},
        "input": {"kind": "line"},
        "screen": {"answered": true, "cursor_line_is_empty": true, "is_log": true, "still": 9000},
    });
    assert_eq!(state(Policy::STEP, &server), Waiting);
    assert_eq!(verdict(Policy::QUESTION, &server), working(Reason::Server));
}

#[test]
fn a_timer_is_waited_for_then_doubted_then_ignored() {
    let after = |timer: Millis, is_new_view: bool| {
        let evidence = json!({
            "job": {"activity": {"reading": {}}, "timer": timer},
            "input": {"kind": "other"},
            "screen": {"answered": true, "shows_new_view": is_new_view, "full_screen": true},
        });
        state(Policy::STEP, &evidence)
    };
    let timers = [800, 2000, 4000, 8000];
    assert_eq!(timers.map(|timer| after(timer, false)), [Working, Guess, Guess, Waiting]);
    assert_eq!(timers.map(|timer| after(timer, true)), [Working, Guess, Waiting, Waiting]);
}

#[test]
fn ticks_are_waited_out_until_they_can_hide_no_short_timer() {
    let after = |still: Millis, next_tick: Millis, is_new_view: bool| {
        let evidence = json!({
            "job": {"activity": {"reading": {}}, "next_tick": next_tick},
            "input": {"kind": "other"},
            "screen": {"answered": true, "shows_new_view": is_new_view, "still": still},
        });
        state(Policy::STEP, &evidence)
    };
    assert_eq!(
        [after(200, 300, true), after(500, 990, true), after(500, 990, false)],
        [Working, Waiting, Guess]
    );
}

#[test]
fn what_a_program_says_needs_no_kernel_and_outranks_it() {
    let said = |word: &str, activity: Value| {
        let evidence = json!({
            "status": {"says": {"state": word}, "news_age": 500},
            "job": {"activity": activity},
            "terminal": {"raw": true},
            "screen": {"still": 9000, "full_screen": true},
        });
        state(Policy::QUESTION, &evidence)
    };
    assert_eq!(said("working", json!({"reading": {"alone": true}})), Working);
    assert_eq!(["blocked", "done"].map(|word| said(word, json!("unknown"))), [Waiting; 2]);
    assert_eq!(said("done", json!("asleep")), Working);
}

#[test]
fn a_standing_read_is_at_most_a_guess() {
    let mut evidence = json!({
        "job": {"activity": {"reading": {"is_standing": true}}},
        "screen": {"answered": true, "still": 9000, "cursor_line_is_empty": true},
    });
    assert_eq!([Policy::QUESTION, Policy::STEP].map(|it| state(it, &evidence)), [Working, Guess]);
    evidence["screen"]["shows_prompt"] = json!(true);
    assert_eq!(state(Policy::QUESTION, &evidence), Guess);
}

#[test]
fn the_explorer_leaves_work_after_its_limit() {
    let at = |age: Millis| {
        let evidence =
            json!({"job": {"activity": {"reading": {}}, "child": "make"}, "input": {"age": age}});
        let Verdict { state, recheck, .. } = verdict(Policy::explorer(false, false), &evidence);
        (state, recheck)
    };
    assert_eq!([PAUSE - 40, PAUSE].map(at), [(Working, Some(40)), (Waiting, None)]);
}

#[test]
fn a_thread_that_computes_behind_a_new_prompt_holds_nothing_up() {
    let mut evidence = json!({
        "job": {"activity": "busy", "reader_beside_threads": {}, "rested": 0, "next_tick": 0},
        "input": {"kind": "line"},
        "screen": {"answered": true, "shows_prompt": true, "still": 200},
    });
    assert_eq!(state(Policy::STEP, &evidence), Waiting);
    evidence["screen"]["shows_prompt"] = json!(false);
    assert_eq!(state(Policy::STEP, &evidence), Working);
}
