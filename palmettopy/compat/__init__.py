"""Drop-in replacements for other tools: Java Palmetto's jar and web service, and gensim's `CoherenceModel`."""

OFFICIAL_URL = "https://files.dice-research.org/users/mroeder/palmetto/Wikipedia_bd.zip"
