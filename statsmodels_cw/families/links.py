"""statsmodels' links, by names that a saved file can hold."""

from typing import Any

from statsmodels.genmod.families import links

LINKS = {
    "identity": links.Identity,
    "log": links.Log,
    "logit": links.Logit,
    "probit": links.Probit,
    "cloglog": links.CLogLog,
    "loglog": links.LogLog,
    "cauchy": links.Cauchy,
    "logc": links.LogC,
    "sqrt": links.Sqrt,
    "inverse": links.InversePower,
    "inverse_squared": links.InverseSquared,
}


def make_link(link: Any) -> links.Link:
    """Return the link that a name or a power stands for."""
    if isinstance(link, str):
        return LINKS[link]()
    return link if isinstance(link, links.Link) else links.Power(link)


def read_link(link: Any) -> Any:
    """Return a link's name or power; a link that has neither stays as it is."""
    for name, kind in LINKS.items():
        if type(link) is kind:
            return name
    if type(link) is links.Power:
        return float(link.power)
    if isinstance(link, (links.Link, float)) or str(link) in LINKS:
        return link
    raise ValueError(
        f"link={link!r} is unknown. Use one of {', '.join(map(repr, LINKS))}, or a "
        "statsmodels link."
    )


def link_name(link: Any) -> str:
    """Return what to call a link in a summary."""
    if isinstance(link, float):
        return f"power {link:g}"
    return link if isinstance(link, str) else type(link).__name__
