from ..models.loading import load  # noqa
