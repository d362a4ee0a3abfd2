"""Where a project and its store are. A hook imports this, so it does without pathlib."""

import os

DEFAULT_STORE = ".honed/store.db"


def nearest_store(folder: str = ".") -> str | None:
    """The default store of this folder, or of one above it within the same project.

    A repository's worktrees share the store of its main checkout.
    """
    for start in (os.path.abspath(folder), in_main_checkout(folder)):
        for at in folders_from(start):
            if at == os.path.expanduser("~") and at != start:
                break
            if os.path.isfile(store := os.path.join(at, DEFAULT_STORE)):
                return store
            if os.path.exists(os.path.join(at, ".git")):
                break
    return None


def project_of(folder: str) -> str | None:
    """The nearest folder that has a store, itself or in the main checkout."""
    for at in folders_from(folder):
        if any(os.path.isfile(f"{own}/{DEFAULT_STORE}") for own in (at, in_main_checkout(at))):
            return at
    return None


def make_ignored_folder(folder: str) -> None:
    """A new one is its owner's alone, and Git sees nothing in it."""
    if not os.path.exists(ignored := f"{folder}/.gitignore"):
        os.makedirs(folder, 0o700, exist_ok=True)
        with open(ignored, "w") as file:
            file.write("*\n")


def folders_from(folder: str) -> list[str]:
    """It, and those above it."""
    folders = [os.path.abspath(folder)]
    while (above := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(above)
    return folders


def checkout_of(folder: str) -> str | None:
    """An empty `.git`, such as Codex's sandbox can leave behind, makes none."""
    for at in folders_from(folder):
        if os.path.isfile(f"{at}/.git/HEAD") or os.path.isfile(f"{at}/.git"):
            return at
    return None


def in_main_checkout(folder: str) -> str:
    """The same folder of the repository's main checkout, if this one is in a worktree."""
    checkout = checkout_of(folder) or folder
    try:
        with open(f"{checkout}/.git") as link:
            own = os.path.join(checkout, link.read().removeprefix("gitdir:").strip())
        with open(f"{own}/commondir") as link:
            common = os.path.normpath(os.path.join(own, link.read().strip()))
    except OSError:
        return os.path.abspath(folder)
    main = common.removesuffix(f"{os.sep}.git")  # A bare repository has only its own folder.
    return os.path.normpath(os.path.join(main, os.path.relpath(folder, checkout)))


def git(folder: str, *arguments: str) -> str:
    """What Git prints, which is nothing outside a repository. Raises `OSError` without Git."""
    import subprocess

    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True)
    return done.stdout.decode(errors="replace").strip()
