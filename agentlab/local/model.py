"""Which model the course runs, and where its file is kept."""

import os
from pathlib import Path

import platformdirs

from agentlab.language import N_, tr

NAME = "ibm-granite/granite-4.0-350m"
REVISION = "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"  # the one that made the recordings
DOWNLOAD_SIZE = "714 MB"
MAX_TOKENS = 512  # in a reply of this model, which has nothing longer to say

# The conversion gives the same bytes every time, so one checksum covers the download, the conversion and any copy.
FILE_NAME = "granite-4.0-350m-q8-bf16.gguf"
FILE_BYTES = 433_187_072
FILE_SHA256 = "3d98c381a2ec2ecdaf7c04c1179f77bcd66cc42ea4cc6e557c880268e0000cb6"

# This file has F16 weights, with which the model overflows and writes nonsense. It is never served.
FAULTY_FILE_NAME = "granite-4.0-350m.gguf"
FAULTY = N_("The model file from an earlier release can write nonsense, so it is not used. Download the model again.")


def home() -> Path:
    chosen = os.environ.get("AGENTLAB_HOME")
    return Path(chosen).expanduser().resolve() if chosen else platformdirs.user_cache_path("agentlab", appauthor=False)


def file() -> Path:
    return home() / FILE_NAME


def is_downloaded() -> bool:
    """A quick look, which a copy that was cut short does not pass. `agentlab download` checks every byte."""
    return file().is_file() and file().stat().st_size == FILE_BYTES


def notice() -> str:
    """A line for a learner who has only the faulty file. For anybody else it is empty."""
    return f"{tr(FAULTY)}\n" if (home() / FAULTY_FILE_NAME).is_file() and not is_downloaded() else ""
