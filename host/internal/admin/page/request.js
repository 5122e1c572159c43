import { byId } from './view.js';

// request sends the token, which is kept nowhere but in its field, and throws the server's words on a refusal.
export async function request(path, signal) {
  const token = byId('token').value.trim();
  const response = await fetch(path, { signal, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response;
}
