"""A tiny blog generator, for docs/guides/agent.md.

    python3 blog.py init        asks for the blog's title
    python3 blog.py new NAME    opens posts/NAME.txt in vim
    python3 blog.py build       writes index.html
    python3 blog.py watch       builds again whenever a post changes
"""

import contextlib
import html
import subprocess
import sys
import time
from pathlib import Path

TITLE: Path = Path("title.txt")
POSTS: Path = Path("posts")


def read_posts() -> list[str]:
    texts = (path.read_text().strip() for path in sorted(POSTS.glob("*.txt")))
    return [text for text in texts if text]


def build(posts: list[str]) -> None:
    lines = [f"<h1>{html.escape(TITLE.read_text())}</h1>", *(f"<p>{html.escape(post)}</p>" for post in posts)]
    Path("index.html").write_text("\n".join(lines) + "\n")
    print(f"Built index.html (posts: {len(posts)})")


def watch() -> None:
    built: list[str] | None = None
    while True:
        if (posts := read_posts()) != built:
            build(posts)
            built = posts
        time.sleep(0.2)


match sys.argv[1:]:
    case ["init"]:
        TITLE.write_text(input("Title of the blog: "))
        POSTS.mkdir(exist_ok=True)
        print("Created title.txt and posts/")
    case _ if not TITLE.exists():
        sys.exit("There is no blog here. Run: python3 blog.py init")
    case ["new", name]:
        subprocess.run(["vim", "--clean", "-n", POSTS / f"{name}.txt"], check=True)
    case ["build"]:
        build(read_posts())
    case ["watch"]:
        with contextlib.suppress(KeyboardInterrupt):
            watch()
    case _:
        sys.exit(__doc__)
