import { token } from "../api/client";
import { Failure } from "../parts/states";

export function signOut() {
  sessionStorage.clear();
  location.reload();
}

function signIn(event: SubmitEvent) {
  event.preventDefault();
  token.set(String(new FormData(event.target as HTMLFormElement).get("token")).trim());
  location.reload();
}

export function SignIn() {
  return (
    <main>
      <form class="card sign-in" onSubmit={signIn}>
        <h1>Sign in to Podium</h1>
        <label for="token">
          The server's <code>PODIUM_TOKEN</code>, which <code>podium token</code> prints
        </label>
        <input id="token" name="token" type="password" pattern="[ -~]+" required />
        {token.get() !== null && <Failure message="the server refused that token" />}
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="muted">It is kept until you close this tab.</p>
      </form>
    </main>
  );
}
