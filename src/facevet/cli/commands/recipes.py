from typing import Annotated

import typer

from facevet.cli.options import Profile, Settings, overrides_of


def command(
    name: Annotated[
        str | None, typer.Argument(help="A built-in recipe or study, or a recipe file.")
    ] = None,
    profile: Profile = None,
    settings: Settings = None,
) -> None:
    """List the built-in recipes and studies, or print one with every key."""
    import yaml

    from facevet.recipes.loading import BUILTIN, every_setting, load_recipe
    from facevet.recipes.variants import STUDIES, study_names
    from facevet.reproducing.preset import PRESETS

    if name is None:
        for title, folder in (
            ("Recipes", BUILTIN),
            ("Studies, for `benchmark`", STUDIES),
            ("Published studies, for `reproduce`", PRESETS),
        ):
            typer.echo(f"{title}:")
            for path in sorted(folder.glob("*.yaml")):
                first_line = path.read_text(encoding="utf-8").partition("\n")[0]
                summary = first_line.removeprefix("# ") if first_line.startswith("# ") else ""
                typer.echo(f"  {path.stem:<22}{summary}")
    elif name in study_names():
        typer.echo((STUDIES / f"{name}.yaml").read_text(encoding="utf-8"), nl=False)
    else:
        fields = every_setting(load_recipe(name, overrides_of(settings, profile)))
        # The profile is applied already, so the printed file stands alone.
        del fields["profile"]
        typer.echo(yaml.safe_dump(fields, sort_keys=False), nl=False)
