"""`agentlab init` and `agentlab lab`."""

import argparse
import contextlib
import os
from pathlib import Path
from urllib.parse import quote

from agentlab import language
from agentlab.cancel import setting
from agentlab.course import folders
from agentlab.course.classroom import copies, progress
from agentlab.course.classroom.update import update
from agentlab.course.errors import CourseError
from agentlab.language import N_, tr
from agentlab.local import model
from agentlab.text import visible

SETTINGS = Path(__file__).with_name("lab_settings")
PLUGIN = Path(__file__).parents[1] / "notebook"  # which has it under labextensions/
NEEDS_UPDATE = N_(
    "This folder needs an update: {number} of its files came from another release, and may not run with this one.\n"
    "To get the new versions and keep your work, run:"
)


def init(args: argparse.Namespace) -> int:
    folder = _lay_out(args.folder, args.material, args.lang, cleared=False)
    with setting(language.chosen, language.of(folder)):
        print(tr("Open it with:"), f'agentlab lab "{args.folder}"')
    return 0


def lab(args: argparse.Namespace) -> int:
    from agentlab.course import sources  # which `init` does not need

    folder = Path(os.path.expanduser(args.folder or folders.usual()))
    if args.hub and "JUPYTERHUB_API_TOKEN" in os.environ and folders.is_a_course(folder):
        _deliver_corrections(folder, args.material)
    folder = _lay_out(folder, args.material, args.lang, cleared=True)
    print(f"Source: {sources.choose('00_setup').description}", flush=True)
    if notice := model.notice():
        print(f"{notice}  agentlab download", flush=True)
    os.environ.setdefault("PYTHONSTARTUP", str(SETTINGS / "startup.py"))  # every kernel runs this first
    # The `python3` kernel there is this Python. It comes before one that another environment has registered.
    _search_first("JUPYTER_PATH", SETTINGS, PLUGIN)
    _search_first("JUPYTER_CONFIG_PATH", SETTINGS / language.of(folder))  # the language of JupyterLab's menus
    where = f"/lab/tree/{quote(_first_page(folder))}"
    options = [
        f"--ServerApp.root_dir={folder}",
        f"--ServerApp.default_url={where}",
        f"--LabApp.default_url={where}",
        # Each of these would go online unasked.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        f"--LabApp.app_settings_dir={SETTINGS}",
        "--LabApp.custom_css=True",
        f"--ServerApp.tornado_settings={ {'static_custom_path': [str(SETTINGS / 'custom')]} }",
        *([f"--port={args.port}"] if args.port else []),
        *([f"--ip={args.ip}"] if args.ip else []),
        *(["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    theirs = {option.split("=")[0] for option in args.jupyter_options}  # Jupyter refuses an option given twice
    options = [option for option in options if option.split("=")[0] not in theirs] + args.jupyter_options
    if "JUPYTERHUB_API_TOKEN" in os.environ and args.hub:
        os.execvp("jupyterhub-singleuser", ["jupyterhub-singleuser", *options])
    if args.hub:
        raise CourseError("--hub is for JupyterHub to pass, when it starts a learner's server.")
    from jupyterlab.labapp import LabApp

    LabApp.launch_instance(options)
    return 0


def _deliver_corrections(folder: Path, material: Path | None) -> None:
    """This is the moment for it: the learner's server is not running yet, so none of their notebooks is open."""
    try:
        for line in update(folder, material):
            print(visible(line))
    except (CourseError, OSError) as error:
        print(f"The folder was not updated: {error}")


def _first_page(folder: Path) -> str:
    last = ""
    with contextlib.suppress(CourseError):  # the start page says what is wrong
        last = progress.load(folder).lesson
    return next((name for name in (last, progress.PAGE) if (folder / name).is_file()), "00_setup.ipynb")


def _search_first(variable: str, *places: Path) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [*map(str, places), os.environ.get(variable)]))


def _lay_out(folder: Path, material: Path | None, lang: str | None, cleared: bool) -> Path:
    folder = Path(os.path.expanduser(folder)).resolve()
    added, older = copies.lay_out(folder, cleared, material, lang)
    with setting(language.chosen, language.of(folder)):
        if added:
            print(tr("The course is in {folder} ({number} added).", folder=folder, number=len(added)))
        else:
            print(tr("The course is in {folder}.", folder=folder))
        if older and not folders.is_original(folder):
            print(tr(NEEDS_UPDATE, number=len(older)))
            print(f'  agentlab update "{folder}"')
    return folder
