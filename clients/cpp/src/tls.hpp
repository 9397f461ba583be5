#pragma once

#include <aos2/client.hpp>

#include <proton/ssl.hpp>

namespace aos2 {

/// Reads the files. The result trusts `tls.ca` alone, or the system's CAs if there is none.
proton::ssl_client_options ssl_options_of(const Tls& tls);

}  // namespace aos2
