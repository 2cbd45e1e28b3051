"""Build the website of both editions from the notebooks and the docs: python website/build.py [FOLDER]"""

import argparse
import logging
import re
import shlex
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path

import lessons
import mkdocs.commands.build
import mkdocs.config

from agentlab import language
from agentlab.cancel import setting
from agentlab.course.classroom.lessons import lessons_in, read
from agentlab.course.classroom.translation import translated
from agentlab.files import replace_file
from agentlab.local.model import home

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
MERMAID = "11.12.0"
MANUAL = {"en": "Manual", "zh": "手册（英文）"}
HOME = {"en": "Start", "zh": "首页"}
CLONE = {"en": "Clone [the repository]({url}):", "zh": "克隆[仓库]({url})："}
DOWNLOAD = {"en": "[Download the course]({file}), and unpack it.", "zh": "[下载课程]({file})并解压。"}
SOURCES = [
    "agentlab",
    "notebooks",
    "docs",
    "hub",
    "LICENSE",
    "README*.md",
    "CHANGELOG.md",
    "pyproject.toml",
    "environment.yml",
]
FIRST_DOCS = ["install", "models", "troubleshooting", "teaching", "reference"]  # the rest follow by name


def build(site: Path, repo_url: str | None) -> None:
    if site.exists() and any(site.iterdir()) and not (site / "zh/sitemap.xml").exists():
        raise SystemExit(f"{site} holds other files, and building would delete them. Name a new folder.")
    for lang, target in [("en", site), ("zh", site / "zh")]:
        with tempfile.TemporaryDirectory() as scratch, setting(language.chosen, lang):
            build_edition(lang, Path(scratch), target, repo_url)
    print(f'To look at it: python -m http.server --bind 127.0.0.1 --directory "{site}"')


def build_edition(lang: str, pages: Path, target: Path, repo_url: str | None) -> None:
    shutil.copytree(HERE / "assets", pages / "assets")
    shutil.copy(mermaid(), pages / "assets/mermaid.min.js")
    shutil.copytree(ROOT / "docs", pages / "docs")
    shutil.copytree(ROOT / "notebooks", pages / "notebooks", ignore=shutil.ignore_patterns("recordings", "[._]*"))
    shutil.copy(ROOT / "LICENSE", pages)
    front = (HERE / f"pages/{lang}.md").read_text(encoding="utf-8")
    (pages / "index.md").write_text(front.replace("<!--get-->", how_to_get(lang, pages, repo_url)), encoding="utf-8")
    parts: dict[str, list[str]] = {}
    outputs = {}
    for lesson in lessons_in():
        file = pages / "notebooks" / lesson.file
        notebook = translated(read(file), file, lang)
        text, outputs[file.stem] = lessons.page(notebook, lang, file.parent, language.catalogue(lang))
        file.with_suffix(".md").write_text(text, encoding="utf-8")
        file.unlink()
        parts.setdefault(lesson.part, []).append(f"notebooks/{file.stem}.md")
    for file in pages.rglob("*.md"):
        file.write_text(re.sub(r"(\]\([^)]+)\.ipynb", r"\1.md", file.read_text(encoding="utf-8")), encoding="utf-8")
    manual = [f"docs/{name}.md" for name in FIRST_DOCS]
    manual += [name for file in sorted(ROOT.glob("docs/*.md")) if (name := f"docs/{file.name}") not in manual]
    nav = [{HOME[lang]: "index.md"}, *({part: files} for part, files in parts.items()), {MANUAL[lang]: manual}]
    config = mkdocs.config.load_config(
        str(HERE / "mkdocs.yml"), docs_dir=str(pages), site_dir=str(target), nav=nav, repo_url=repo_url, strict=True
    )
    config.theme["language"] = lang
    config.extra["outputs"] = outputs
    config.plugins.on_startup(command="build", dirty=False)
    mkdocs.commands.build.build(config)
    (target / "404.html").unlink()  # it would have to know the site's address


def how_to_get(lang: str, pages: Path, repo_url: str | None) -> str:
    """The front page's way to the course: the repository if it has an address, and otherwise a zip file."""
    if repo_url:
        return f"{CLONE[lang].format(url=repo_url)}\n\n```sh\ngit clone {shlex.quote(repo_url)} agentlab\n```"
    with zipfile.ZipFile(pages / "agentlab.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for top in (found for pattern in SOURCES for found in ROOT.glob(pattern)):
            for name in (file.relative_to(ROOT) for file in [top, *sorted(top.rglob("*"))] if file.is_file()):
                if not any(part.startswith(".") or part == "__pycache__" for part in name.parts):
                    archive.write(ROOT / name, "agentlab" / name)
    return DOWNLOAD[lang].format(file="agentlab.zip")


def mermaid() -> Path:
    """The script that draws the diagrams. The site carries its own copy, which npm fetches once."""
    kept = home() / f"mermaid-{MERMAID}.min.js"
    if not kept.exists():
        if not (npm := shutil.which("npm")):
            raise SystemExit("The diagrams need Mermaid, which is fetched once with npm. Install Node.js first.")
        with tempfile.TemporaryDirectory() as scratch:
            command = [npm, "pack", f"mermaid@{MERMAID}", "--silent", "--no-update-notifier"]
            subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            with tarfile.open(next(Path(scratch).glob("*.tgz"))) as package:
                kept.parent.mkdir(parents=True, exist_ok=True)
                replace_file(kept, package.extractfile("package/dist/mermaid.min.js").read())
    return kept


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("site"), help="where it goes (default: site)")
    parser.add_argument("--repo-url", help="the repository's address (default: offer the course as a download)")
    args = parser.parse_args()
    if args.repo_url and not re.fullmatch(r"https?://[^\s()<>]+", args.repo_url):
        parser.error("--repo-url needs a web address, which begins with https://")
    logging.getLogger("mkdocs").addHandler(logging.StreamHandler())  # it logs why a strict build fails
    build(args.folder.resolve(), args.repo_url)
