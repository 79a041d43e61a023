import { canResume, resumeSession, signInWithToken } from "../state/session.js";
import { state } from "../state/store.js";
import { Alert, Button, Loading } from "../ui/controls.js";
import { submitting, useAction } from "../ui/hooks.js";
import { html } from "../ui/html.js";

export function SignIn() {
  const { status, problem } = state.session;
  const { isBusy, run } = useAction();
  if (status !== "signed_out") return html`<main class="sign-in"><${Loading} /></main>`;
  return html`
    <main class="sign-in">
      <form class="stack" onSubmit=${submitting(({ token }) => run(() => signInWithToken(token.trim())))}>
        <img src="console/icon.svg" alt="" width="44" height="44" />
        <h1 class="display">Sign in to Stanchion</h1>
        <p class="muted">Open the sign-in link that you were given, or paste a token.</p>
        <${Alert} problem=${problem} />
        <label>Token<input name="token" type="password" autocomplete="off" required /></label>
        <${Button} type="submit" look="primary" busy=${isBusy}>Sign in<//>
        ${canResume() && html`<${Button} onClick=${resumeSession}>Continue the last session<//>`}
        <p class="meta">An operator makes one with <code>stanchion token create NAME</code>.</p>
      </form>
    </main>`;
}
