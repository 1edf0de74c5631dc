"""The public facades. They check arguments and join the layers below."""
