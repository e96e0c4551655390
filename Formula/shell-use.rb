# packaging/manifests.py fills in the address, version and checksums for each release.
class ShellUse < Formula
  desc "Drive, inspect, test and record shells and terminal apps"
  homepage "@REPOSITORY@"
  version "@VERSION@"
  license "MIT"

  on_macos do
    on_arm do
      url "@URL_aarch64-apple-darwin@"
      sha256 "@SHA256_aarch64-apple-darwin@"
    end
    on_intel do
      url "@URL_x86_64-apple-darwin@"
      sha256 "@SHA256_x86_64-apple-darwin@"
    end
  end

  on_linux do
    on_arm do
      url "@URL_aarch64-unknown-linux-gnu@"
      sha256 "@SHA256_aarch64-unknown-linux-gnu@"
    end
    on_intel do
      url "@URL_x86_64-unknown-linux-gnu@"
      sha256 "@SHA256_x86_64-unknown-linux-gnu@"
    end
  end

  def install
    bin.install "shell-use"
    man1.install "man/shell-use.1"
    bash_completion.install "completions/shell-use.bash" => "shell-use"
    zsh_completion.install "completions/_shell-use"
    fish_completion.install "completions/shell-use.fish"
    doc.install "third-party"
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/shell-use --version")
    assert_match "hello", shell_output("#{bin}/shell-use once echo hello")
  end
end
