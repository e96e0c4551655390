//! The settings of a terminal that is about to start.

use std::env;
use std::ffi::{OsStr, OsString};
use std::panic::Location;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use shell_use_protocol::{SessionName, TimeoutClass, Timeouts, cannot_write};
use shell_use_support::{files, own_binary};
use shell_use_verbs::{Context, Globals};

use crate::test_case::TestCase;
use crate::{Error, Result, Terminal};

/// Sets a terminal up. [`Terminal::builder`] makes one.
///
/// ```
/// use shell_use_sdk::Terminal;
///
/// let terminal = Terminal::builder()
///     .size(40, 10)
///     .env("GREETING", "hello")
///     .file("name.txt", "world")
///     .run(["sh", "-c", "echo $GREETING $(cat name.txt)"])?;
/// terminal.expect_text("hello world")?;
/// # shell_use_sdk::Result::<()>::Ok(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Builder {
    /// Of `open` and `run`.
    options: Vec<OsString>,
    timeout: Option<u64>,
    removed_variables: Vec<String>,
    files: Vec<(PathBuf, Vec<u8>)>,
    copies: Vec<Vec<OsString>>,
    place: Place,
}

#[derive(Default)]
enum Place {
    #[default]
    NewTest,
    Test(Option<Arc<TestCase>>, String),
    Daemon(String),
}

impl Builder {
    fn option(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.options.push(OsString::from_iter([format!("--{name}=").as_ref(), value.as_ref()]));
        self
    }

    /// The size in columns and rows. The default is that of `shell-use.toml`, or else 80 by 30.
    pub fn size(self, cols: u16, rows: u16) -> Self {
        self.option("cols", cols.to_string()).option("rows", rows.to_string())
    }

    /// Sets a variable for the program.
    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.option("env", OsString::from_iter([name.as_ref(), "=".as_ref(), value.as_ref()]))
    }

    /// Masks the value of this variable, which [`env`](Self::env) has set, in everything that is
    /// returned or saved.
    pub fn secret(self, name: &str) -> Self {
        self.option("secret", name)
    }

    /// The directory to start in. In a test, a relative one is inside the test's directory.
    pub fn current_dir(self, directory: impl AsRef<Path>) -> Self {
        self.option("cwd", directory.as_ref())
    }

    /// How long each wait and each assertion may take. The default is 5 s for text, and 30 s for a
    /// command.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout.as_millis().try_into().unwrap_or(u64::MAX));
        self
    }

    /// Writes a file in the test's directory before the program starts.
    pub fn file(mut self, path: impl Into<PathBuf>, contents: impl Into<Vec<u8>>) -> Self {
        self.files.push((path.into(), contents.into()));
        self
    }

    /// Copies a file or a folder from beside the test's source file into the test's directory.
    pub fn copy(mut self, path: impl AsRef<Path>) -> Self {
        self.copies.push(vec![path.as_ref().into()]);
        self
    }

    /// The same, under another name or into a folder.
    pub fn copy_to(mut self, path: impl AsRef<Path>, to: impl AsRef<Path>) -> Self {
        self.copies.push(vec![path.as_ref().into(), to.as_ref().into()]);
        self
    }

    /// Makes it another terminal of the same test, with the same directory and home. The name tells
    /// them apart in reports.
    ///
    /// ```
    /// # use shell_use_sdk::Terminal;
    /// let first = Terminal::shell()?;
    /// first.exec("echo shared >file")?;
    /// let second = Terminal::builder().beside(&first, "reader").run(["cat", "file"])?;
    /// second.expect_text("shared")?;
    /// # shell_use_sdk::Result::<()>::Ok(())
    /// ```
    pub fn beside(mut self, other: &Terminal, name: &str) -> Self {
        self.place = Place::Test(other.test.clone(), name.into());
        self
    }

    /// Makes it a session of your daemon instead of a test, as [`Terminal::attach`] describes.
    /// A live session of that name is replaced.
    pub fn in_daemon(mut self, session: &str) -> Self {
        self.place = Place::Daemon(session.into());
        self
    }

    /// Starts a program with its arguments. A path such as `target/debug/app` is taken from the
    /// current directory, and a bare name from `PATH`.
    #[track_caller]
    pub fn run(self, command: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Terminal> {
        let mut command = Vec::from_iter(command.into_iter().map(|it| it.as_ref().to_owned()));
        if let Some(program) = command.first_mut().filter(|it| Path::new(it).iter().count() > 1) {
            *program = path::absolute(&program).map_or(program.clone(), Into::into);
        }
        self.start("run", [vec!["--".into()], command].concat())
    }

    /// Starts a command's program, with its arguments, variables and directory.
    #[track_caller]
    pub fn spawn(mut self, command: &Command) -> Result<Terminal> {
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => self = self.env(name, value),
                None => self.removed_variables.push(name.to_string_lossy().into()),
            }
        }
        if let Some(directory) = command.get_current_dir() {
            self = self.current_dir(path::absolute(directory).unwrap_or(directory.into()));
        }
        self.run([command.get_program()].into_iter().chain(command.get_args()))
    }

    /// Starts the default shell, and waits for its prompt.
    #[track_caller]
    pub fn shell(self) -> Result<Terminal> {
        self.start("open", Vec::new())
    }

    /// Starts a shell by its name, such as `zsh` or `fish`, and waits for its prompt.
    #[track_caller]
    pub fn named_shell(self, name: &str) -> Result<Terminal> {
        self.option("shell", name).shell()
    }

    #[track_caller]
    fn start(self, verb: &str, operands: Vec<OsString>) -> Result<Terminal> {
        let terminal = self.connect()?;
        for paths in self.copies {
            terminal.call([vec!["copy".into(), "--".into()], paths].concat())?;
        }
        terminal.call([vec![verb.into()], self.options, operands].concat())?;
        Ok(terminal.starting(verb == "run"))
    }

    #[track_caller]
    pub(crate) fn connect(&self) -> Result<Terminal> {
        let at = Location::caller();
        let (mut context, test) = self.prepare(at).map_err(|it| Error::new(it, "start", at))?;
        let timeouts = Timeouts::from_fn(|_: TimeoutClass| self.timeout);
        context.caller.timeouts = timeouts.or(context.caller.timeouts);
        context.defaults.withheld.extend(self.removed_variables.clone());
        Ok(Terminal::new(context, test))
    }

    fn prepare(
        &self,
        at: &'static Location<'static>,
    ) -> shell_use_protocol::Result<(Context, Option<Arc<TestCase>>)> {
        own_binary::set(|| {
            let name = env::var_os("SHELL_USE_BIN").unwrap_or("shell-use".into());
            which::which(&name).unwrap_or(name.into())
        });
        let (test, session) = match &self.place {
            Place::NewTest => (Arc::new(TestCase::start(at)?), SessionName::default()),
            Place::Test(Some(test), name) => (test.clone(), name.parse()?),
            Place::Test(None, name) | Place::Daemon(name) => {
                if !self.files.is_empty() || !self.copies.is_empty() {
                    return Err(shell_use_protocol::Error::usage("only a test can be given files"));
                }
                let globals = Globals { session: Some(name.parse()?), ..Globals::default() };
                return Ok((globals.context()?, None));
            }
        };
        for (path, contents) in &self.files {
            if !shell_use_verbs::sandbox::stays_inside(path) {
                return Err(cannot_write(path)("it is outside the test's directory"));
            }
            files::replace(&test.directory.join(path), contents)?;
        }
        Ok((test.context(session), Some(test)))
    }
}
