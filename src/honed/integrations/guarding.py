"""What the adapters for agent frameworks share."""

from honed import ExportedPlaybook, Guards, Playbook

# A run's own `guards` also tie each firing to that run.
Source = Playbook | ExportedPlaybook | Guards


def guards_of(source: Source) -> Guards:
    """A playbook is asked each time, so that a new guard holds without a restart."""
    return source if isinstance(source, Guards) else source.guards()
