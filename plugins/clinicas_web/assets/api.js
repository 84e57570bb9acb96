// Requests to the server that served the page.

class ApiError extends Error {
  /** `status` is 0 if the server did not respond. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The page's own path begins with the token, if the server has one. */
const getApiUrl = (path) => location.pathname.replace(/\/?$/, `/${path}`);

/** Return the JSON response to a GET request, or to a POST request if there is a `body`. */
async function requestJson(path, body = null) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(getApiUrl(path), options ?? {}).catch(() => {
    throw new ApiError(0, "The server did not respond.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw new ApiError(response.status, detail);
}
