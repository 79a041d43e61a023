"""The services that the library reaches, by prefix. This file imports none of their SDKs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Service:
    title: str
    # Its name in the price list.
    seller: str
    url_variable: str
    # The first that is set holds the key.
    key_variables: tuple[str, ...]
    # Its SDK can also sign in with a profile, a service account or the machine's role.
    has_other_credentials: bool = False


_GOOGLE_KEYS = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
_AWS_KEYS = ("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID")

SERVICES = {
    "google": Service("Google", "google", "GOOGLE_GEMINI_BASE_URL", _GOOGLE_KEYS),
    "google-cloud": Service("Google Cloud", "google", "GOOGLE_VERTEX_BASE_URL", _GOOGLE_KEYS, True),
    "bedrock": Service("Amazon Bedrock", "aws", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", _AWS_KEYS, True),
    "mistral": Service("Mistral", "mistral", "MISTRAL_BASE_URL", ("MISTRAL_API_KEY",)),
    "groq": Service("Groq", "groq", "GROQ_BASE_URL", ("GROQ_API_KEY",)),
}
