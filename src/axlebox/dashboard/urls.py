"""The pages' addresses."""

from urllib.parse import urlencode


def url(path: str, **query: object) -> str:
    """Names go in the query, where even ``..`` and ``/`` mean nothing to a browser. Empty values are left out.

    >>> url("/vehicle", vehicle_id="A/1 & 2", offset=0)
    '/vehicle?vehicle_id=A%2F1+%26+2'
    """
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}".removesuffix("?")


def vehicle_url(vehicle_id: str) -> str:
    return url("/vehicle", vehicle_id=vehicle_id)
