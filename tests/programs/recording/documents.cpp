// Builds, prints, parses, packs and compares JSON documents: documents ROUNDS.
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <string>

using nlohmann::json;

static unsigned next_random() {
  static unsigned state = 1;
  state = state * 1664525 + 1013904223;
  return state >> 8;
}

static json make_value(int depth) {
  switch (next_random() % (depth ? 8 : 5)) {
    case 0: return next_random();
    case 1: return next_random() / 1024.0;
    case 2: return next_random() % 2 == 0;
    case 3: return "a \"quoted\" name, number " + std::to_string(next_random());
    case 4: return std::string(next_random() % 40, char('a' + next_random() % 26));
    case 5: {
      json list = json::array();
      for (int i = next_random() % 12; i > 0; i--) list.push_back(make_value(depth - 1));
      return list;
    }
    default: {
      json object = json::object();
      for (int i = next_random() % 10; i > 0; i--) object["key" + std::to_string(i)] = make_value(depth - 1);
      return object;
    }
  }
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  json document = json::array();
  for (int i = 0; i < 40; i++) document.push_back(make_value(4));
  size_t checksum = 0;
  for (int round = atoi(argv[1]); round > 0; round--) {
    json parsed = json::parse(document.dump(round % 2 ? 2 : -1));
    json unpacked = json::from_cbor(json::to_cbor(parsed));
    checksum += (unpacked == document) + unpacked.size();
  }
  printf("%zu\n", checksum);
}
