"""Bedrock's client. The one that the library builds retries, and no setting of a request stops it."""

import os

import boto3  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]
from pydantic_ai.providers.bedrock import BedrockProvider

from stanchion.domain.messages import ModelFailure

_CONFIG = Config(retries={"total_max_attempts": 1}, connect_timeout=10, read_timeout=600, max_pool_connections=64)


def bedrock_provider() -> BedrockProvider:
    session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
    if not session.region_name:
        raise ModelFailure("AWS_REGION is not set. Set it to the region in which you use Amazon Bedrock.")
    if not os.environ.get("AWS_BEARER_TOKEN_BEDROCK") and session.get_credentials() is None:
        raise ModelFailure(
            "AWS_BEARER_TOKEN_BEDROCK is not set, and there are no other AWS credentials. "
            "Set it, or AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    return BedrockProvider(bedrock_client=session.client("bedrock-runtime", config=_CONFIG))
