//! Keeps each fault in the run folder as it is now known, so that an interrupt or a kill loses none.

use std::fs;

use shell_use_protocol::Result;

use super::{ActiveLaunch, ExploreRun, RunState};
use crate::frontends::explore::action::Action;
use crate::frontends::explore::app::App;
use crate::frontends::explore::finding_script;
use crate::frontends::explore::findings::{Identity, Occurrence};
use crate::frontends::explore::record::{FindingRecord, RunEvent, RunOutcome};

#[derive(Clone, Copy, PartialEq)]
pub enum Sighting {
    Exploring,
    /// In the replay of another fault.
    Replay,
}

impl ExploreRun {
    /// `app` has just shown it. Returns whether the caller is to investigate it.
    pub fn record_fault(
        &self,
        seen: &Occurrence,
        launch: &ActiveLaunch,
        sighting: Sighting,
        app: &mut App,
    ) -> Result<bool> {
        let (state, identity) = (&mut *self.state.lock(), seen.identity());
        if let Some(known) = state.findings.get(&identity) {
            let counts = sighting == Sighting::Exploring;
            known.record.occurrences += u64::from(counts);
            return Ok(counts && known.claim());
        }
        let record = FindingRecord {
            kind: seen.fault.kind,
            launch: launch.number,
            in_replay: sighting == Sighting::Replay,
            original_actions: seen.actions.len(),
            found_ms: (launch.acted - self.began).as_millis() as u64,
            occurrences: 1,
            ..FindingRecord::default()
        };
        state.findings.add(identity.clone(), record);
        self.write_finding(state, &identity, seen, app)?;
        Ok(state.findings.get(&identity).is_some_and(|entry| entry.claim()))
    }

    /// `app` has just shown it again.
    pub fn improve_finding(
        &self,
        identity: &Identity,
        again: &Occurrence,
        app: &mut App,
    ) -> Result<()> {
        let state = &mut *self.state.lock();
        state.findings.confirm(identity);
        self.write_finding(state, identity, again, app)
    }

    pub fn update_finding(
        &self,
        identity: &Identity,
        update: impl FnOnce(&mut FindingRecord),
    ) -> Result<()> {
        let state = &mut *self.state.lock();
        if let Some(entry) = state.findings.get(identity) {
            update(&mut entry.record);
        }
        self.save(state, RunOutcome::Running, None).map(drop)
    }

    /// Ends its investigation.
    pub fn release_finding(
        &self,
        identity: &Identity,
        last: &Occurrence,
        launch: &ActiveLaunch,
    ) -> Result<()> {
        let state = &mut *self.state.lock();
        let merged = state.findings.release(identity, last.identity());
        let summary = self.save(state, RunOutcome::Running, None)?;
        if let Some(merged) = merged {
            self.remove_files(&merged);
            return Ok(());
        }
        let test = state.findings.get(identity).map(|entry| &entry.record.test);
        let Some(index) = summary.findings.iter().position(|it| Some(&it.test) == test) else {
            return Ok(());
        };
        self.progress.found(&summary.findings[index], &self.path);
        self.log(RunEvent::Finding { launch: launch.number, finding: index + 1 })
    }

    fn write_finding(
        &self,
        state: &mut RunState,
        identity: &Identity,
        seen: &Occurrence,
        app: &mut App,
    ) -> Result<()> {
        let Some(entry) = state.findings.get(identity) else { return Ok(()) };
        let (stem, old) = (entry.stem(), entry.record.clone());
        let (test, recording) = (format!("{stem}.su"), format!("{stem}.cast"));
        let script = finding_script::script(seen, &self.settings, &self.path);
        self.folder.lock().write(&test, script.as_bytes())?;
        // A full disk or the recordings' size limit may have removed it, which is no error.
        let cast = app.recording.as_ref().and_then(|path| fs::read(path).ok());
        cast.iter().try_for_each(|cast| self.folder.lock().write(&recording, cast))?;
        let record = FindingRecord {
            summary: seen.fault.summary.clone(),
            report: seen.fault.report.clone(),
            test: test.clone(),
            recording: cast.map(|_| recording),
            screen: Some(self.save_screen(state, &stem, &seen.health, app)?),
            actions: seen.actions.iter().map(Action::line).collect(),
            action_times: seen.times.clone(),
            pace: seen.pace,
            ..old.clone()
        };
        if let Some(entry) = state.findings.get(identity) {
            entry.record = record;
        }
        self.save(state, RunOutcome::Running, None)?;
        if !old.test.is_empty() && old.test != test {
            self.remove_files(&old);
        }
        Ok(())
    }

    fn remove_files(&self, record: &FindingRecord) {
        for name in [&record.test].into_iter().chain(&record.recording).chain(&record.screen) {
            fs::remove_file(self.path.join(name)).ok();
        }
    }
}
