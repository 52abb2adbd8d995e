"""A stand-in for the part of WebShop's interface that the adapter uses. Goal `n` wants item `n`."""

import colorsys  # noqa: F401
from types import SimpleNamespace


class WebAgentTextEnv:
    def __init__(self, observation_mode, server=None, session_prefix="", **settings):
        print("Loaded 2000 goals.")
        self.server = server or SimpleNamespace(goals=range(2000), user_sessions={})
        self.prefix = session_prefix
        self.reset()
        if server is None:
            self.server.user_sessions.clear()

    def reset(self, session="any"):
        self.session = f"{self.prefix}{session}"
        self.server.user_sessions[self.session] = {"wanted": f"item {session}", "query": None}
        return f"Find item {session}. Sessions: {len(self.server.user_sessions)}", None

    def get_available_actions(self):
        is_home = self.server.user_sessions[self.session]["query"] is None
        clickables = ["search"] if is_home else ["back to search", "buy now"]
        return {"has_search_bar": is_home, "clickables": clickables}

    def step(self, action):
        session = self.server.user_sessions[self.session]
        if action == "click[buy now]":
            reward = 1.0 if session["query"] == session["wanted"] else 0.25
            return "The goal's hidden attributes", reward, True, None
        session["query"] = action[len("search[") : -1] if action.startswith("search[") else None
        return f"Results for {session['query']}", 0, False, None
