"""The HTTP way in: our own route, and those that speak OpenAI's and Perspective's APIs."""
