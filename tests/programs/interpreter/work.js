// A mix of calls, objects, strings, regular expressions, JSON and exceptions.
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

function tree(depth) { return depth ? { left: tree(depth - 1), right: tree(depth - 1) } : { leaf: true }; }

function size(node) { return node.leaf ? 1 : size(node.left) + size(node.right); }

function primes(limit) {
  var crossed = new Uint8Array(limit), found = [];
  for (var n = 2; n < limit; n++) {
    if (crossed[n]) continue;
    found.push(n);
    for (var multiple = n * n; multiple < limit; multiple += n) crossed[multiple] = 1;
  }
  return found;
}

function words(numbers) {
  var seen = {};
  numbers.map(function (n) { return (n * 7919).toString(36); }).join(" ")
    .replace(/[aeiou]\d*/g, function (match) { return match.toUpperCase(); })
    .split(" ").sort().forEach(function (word) { seen[word[0]] = (seen[word[0]] || 0) + 1; });
  return Object.keys(seen).length;
}

function recover(n) {
  try { return null.field; } catch (error) { return error.message.length + Math.floor(Math.sqrt(n)); }
}

var checksum = 0;
for (var round = 0; round < rounds; round++) {
  checksum += fib(14) + size(JSON.parse(JSON.stringify(tree(6)))) + words(primes(900 + round % 200));
  checksum += [round].map(recover)[0];
}
checksum;
