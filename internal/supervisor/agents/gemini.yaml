programs: [gemini]
state: ["${GEMINI_CLI_HOME:-~}/.gemini"]
protect: [settings.json, trustedFolders.json, trusted_hooks.json, .env, GEMINI.md, extensions/, commands/, policies/, skills/, agents/, hooks/]
private: [tmp/bin/]
hosts: [generativelanguage.googleapis.com, cloudcode-pa.googleapis.com, oauth2.googleapis.com]
keys:
  - {names: [GEMINI_API_KEY, GOOGLE_API_KEY], host: generativelanguage.googleapis.com, base_url: GOOGLE_GEMINI_BASE_URL}
# In a folder that it does not trust, it runs no hook.
env: [GEMINI_SANDBOX=false, GEMINI_CLI_TRUST_WORKSPACE=true]
