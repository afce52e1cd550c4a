#include "config.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <map>
#include <system_error>

#include "support/descriptor.h"
#include "support/secret_text.h"

namespace ecsm::pkcs11 {
namespace {

using server::Trimmed;
using server::ct::TakeField;

constexpr const char* kDefaultFile = "/etc/ecsm/pkcs11.conf";
constexpr std::string_view kSuffix25519 = "-25519";
constexpr auto kSettingNames = std::to_array<std::string_view>(
    {"url", "slots", "ca_file", "client_cert", "client_key", "server_name", "token_file",
     "login_required", "insecure", "timeout", "log"});

[[noreturn]] void RefuseSetting(const std::string& place, const std::string& cause) {
  throw Failure(CKR_GENERAL_ERROR, place + ": " + cause);
}

// By ASCII's rules, whatever the host's locale.
std::string InCase(char a, std::string_view text) {
  std::string changed(text);
  for (char& c : changed) {
    if (const int letter = (c | 0x20) - 'a'; letter >= 0 && letter < 26) c = a + letter;
  }
  return changed;
}

struct Setting {
  std::string text;
  std::string place;             // For messages.
  std::filesystem::path folder;  // Where a relative path starts.

  std::string Path(std::string_view path) const {
    return path.empty() ? "" : std::filesystem::absolute(folder / path).string();
  }
  std::string Path() const { return Path(text); }

  bool IsOn() const {
    const std::string word = InCase('a', text);
    if (word == "true" || word == "yes" || word == "1") return true;
    if (word == "false" || word == "no" || word == "0" || word.empty()) return false;
    RefuseSetting(place, "must be true or false");
  }

  std::vector<std::string_view> Items() const {
    std::vector<std::string_view> items;
    for (std::string_view rest = text; !rest.empty();) {
      if (const auto item = Trimmed(TakeField(",", rest)); !item.empty()) items.push_back(item);
    }
    return items;
  }
};
using Settings = std::map<std::string, Setting>;

// Without the quotes around it, or a comment after it.
std::string_view BareValue(std::string_view text) {
  text = Trimmed(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
  const bool quoted = text.size() >= 2 && text.front() == text.back() &&
                      (text.front() == '"' || text.front() == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

// A message never repeats a line, which may be a token in the wrong place.
Settings ReadSettingsFile(const std::string& path) {
  const SecretString file = ReadSmallFile(path);
  std::string_view rest = file.Reveal();
  if (rest.find('\0') != std::string_view::npos) RefuseSetting(path, "must be saved as UTF-8");
  Settings settings;
  for (int number = 1; !rest.empty(); ++number) {
    std::string_view line = Trimmed(TakeField("\n", rest));
    if (line.empty() || line.front() == '#') continue;
    const std::string place = path + ", line " + std::to_string(number);
    const std::string name = InCase('a', Trimmed(TakeField("=", line)));
    if (std::ranges::count(kSettingNames, name) == 0) {
      std::string cause = "expected NAME = VALUE, where NAME is one of";
      for (const std::string_view known : kSettingNames) cause.append(" ").append(known);
      RefuseSetting(place, cause);
    }
    const Setting setting{std::string(BareValue(line)), std::string(place).append(": ") + name,
                          std::filesystem::path(path).parent_path()};
    if (!settings.emplace(name, setting).second) RefuseSetting(setting.place, "is set twice");
  }
  return settings;
}

// secure_getenv, so that the user of a setuid program cannot steer it.
Settings ReadSettings() {
  const char* named = secure_getenv("ECSM_PKCS11_CONFIG");
  Settings settings;
  if (named != nullptr && *named != '\0') {
    settings = ReadSettingsFile(named);
  } else if (access(kDefaultFile, F_OK) == 0) {
    settings = ReadSettingsFile(kDefaultFile);
  }
  for (const std::string_view name : kSettingNames) {
    const std::string variable = "ECSM_PKCS11_" + InCase('A', name);
    if (const char* text = secure_getenv(variable.c_str()); text != nullptr && *text != '\0') {
      settings[std::string(name)] = {std::string(Trimmed(text)), variable, {}};
    }
  }
  return settings;
}

bool IsLoopback(const std::string& host) {
  in_addr v4{};
  in6_addr v6{};
  return host == "localhost" ||
         (inet_pton(AF_INET, host.c_str(), &v4) == 1 && ntohl(v4.s_addr) >> 24 == 127) ||
         (inet_pton(AF_INET6, host.c_str(), &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6));
}

Url ReadUrl(std::string_view text, const Setting& setting) {
  Url url;
  url.text = text;
  const std::string scheme = InCase('a', TakeField(":", text));
  const bool has_slashes = text.starts_with("//");
  if (has_slashes) text.remove_prefix(2);
  if (scheme == "unix" && !text.empty()) {
    url.socket_path = setting.Path(text);
    if (url.socket_path.size() >= sizeof(sockaddr_un::sun_path)) {
      RefuseSetting(setting.place, "a socket's path has at most 107 bytes");
    }
    return url;
  }
  url.tls = scheme == "https";
  if (text.ends_with('/')) text.remove_suffix(1);
  url.host =
      InCase('a', text.starts_with('[') ? TakeField("]", text).substr(1) : TakeField(":", text));
  if (text.starts_with(':')) text.remove_prefix(1);
  url.port = !text.empty() ? text : url.tls ? "443" : "80";
  uint16_t port = 0;
  const char* end = url.port.data() + url.port.size();
  if (!has_slashes || (scheme != "http" && !url.tls) || url.host.empty() ||
      url.host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_:") != std::string::npos ||
      std::from_chars(url.port.data(), end, port).ptr != end || port == 0) {
    RefuseSetting(setting.place,
                  "expected http://HOST:PORT, https://HOST:PORT or unix:PATH, which is where "
                  "ecsmd has its --http_listen");
  }
  return url;
}

std::vector<Slot> ReadSlots(const Setting& setting) {
  std::vector<std::string_view> items = setting.Items();
  if (items.empty()) items = {"ecsm:"};
  std::vector<Slot> slots;
  for (std::string_view item : items) {
    const bool has_prefix = item.find(':') != std::string_view::npos;
    const std::string label(Trimmed(TakeField(":", item)));
    if (item.ends_with('*')) item.remove_suffix(1);  // As the policy writes a prefix.
    if (!has_prefix || label.empty() ||
        label.size() + kSuffix25519.size() > sizeof(CK_TOKEN_INFO::label)) {
      RefuseSetting(setting.place, "expected LABEL:PREFIX, with a label of 1 to 26 bytes");
    }
    for (const bool for_25519 : {false, true}) {
      const std::string own = label + std::string(for_25519 ? kSuffix25519 : "");
      if (std::ranges::count(slots, own, &Slot::label) != 0) {
        RefuseSetting(setting.place, "has two slots labelled " + own);
      }
      slots.push_back({own, std::string(Trimmed(item)), for_25519});
    }
  }
  return slots;
}

Clock::duration ReadTimeout(const Setting& setting) {
  const std::string& text = setting.text;
  double seconds = 0;
  const char* end = text.data() + text.size() - (text.ends_with('s') ? 1 : 0);
  if (std::from_chars(text.data(), end, seconds).ptr != end ||
      !(seconds >= 0.01 && seconds <= 3600)) {
    RefuseSetting(setting.place, "must be a number of seconds from 0.01 to 3600");
  }
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

}  // namespace

Config ReadConfig() {
  Settings settings = ReadSettings();
  Config config;
  config.ca_file = settings["ca_file"].Path();
  config.client_cert = settings["client_cert"].Path();
  config.client_key = settings["client_key"].Path();
  config.server_name = settings["server_name"].text;
  config.token_file = settings["token_file"].Path();
  config.log = settings["log"].text == "stderr" ? "stderr" : settings["log"].Path();
  config.login_required = settings["login_required"].IsOn();
  if (!settings["timeout"].text.empty()) config.timeout = ReadTimeout(settings["timeout"]);
  if (config.login_required && !config.token_file.empty()) {
    RefuseSetting(settings["login_required"].place, "takes the token from the PIN, not token_file");
  }
  if (config.client_cert.empty() && !config.client_key.empty()) {
    RefuseSetting(settings["client_key"].place, "needs client_cert");
  }
  if (config.client_key.empty()) config.client_key = config.client_cert;

  const Setting& urls = settings["url"];
  const bool insecure = settings["insecure"].IsOn();
  for (const std::string_view text : urls.Items()) {
    Url& url = config.urls.emplace_back(ReadUrl(text, urls));
    const bool wants_tls = !config.ca_file.empty() || !config.client_cert.empty();
    if (!url.socket_path.empty()) {
      url.tls = wants_tls;
    } else if (!url.tls && wants_tls) {
      RefuseSetting(urls.place, "must be https:// when ca_file or client_cert is set");
    } else if (!url.tls && !insecure && !IsLoopback(url.host)) {
      RefuseSetting(urls.place, "must be https:// beyond this machine, unless insecure is true");
    }
  }
  if (!config.urls.empty()) config.slots = ReadSlots(settings["slots"]);
  return config;
}

SecretString ReadSmallFile(const std::string& path) {
  const auto refuse = [&] { RefuseSetting(path, std::generic_category().message(errno)); };
  const server::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) refuse();
  if (!S_ISREG(status.st_mode) || status.st_size > 65536) {
    RefuseSetting(path, "must be a file of at most 64 KiB");
  }
  SecretString text;
  text.Reveal().resize(status.st_size);
  const ssize_t size = read(file.get(), text.Reveal().data(), status.st_size);
  if (size < 0) refuse();
  text.Reveal().resize(size);
  return text;
}

}  // namespace ecsm::pkcs11
