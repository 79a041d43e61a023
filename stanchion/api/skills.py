from stanchion.api.caller import signed_in_router

router = signed_in_router("Skills")
