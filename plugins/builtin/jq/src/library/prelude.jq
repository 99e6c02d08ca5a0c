# The functions that take a filter, and those that are shortest in jq itself.
# A definition may call any other, wherever that stands.

def error(message): message | error;
def debug(messages): (messages | debug | empty), .;

def nulls: select(type == "null");
def booleans: select(type == "boolean");
def numbers: select(type == "number");
def strings: select(type == "string");
def arrays: select(type == "array");
def objects: select(type == "object");
def values: select(type != "null");
def iterables: select(_is_iterable);
def scalars: select(_is_iterable | not);
def _is_iterable: type | . == "array" or . == "object";

def isfinite: type == "number" and (isinfinite | not);
def finites: select(isfinite);
def normals: select(isnormal);
def abs: if . >= 0 then . else -. end;

# Generators

def range(upto): range(0; upto);
def range($from; $upto; $by):
  $from | if $by == 0 then empty else while(if $by > 0 then . < $upto else . > $upto end; . + $by) end;
def repeat(item): def again: item, again; again;
def while(condition; next): def step: if condition then ., (next | step) else empty end; step;
def until(condition; next): def step: if condition then . else next | step end; step;
def recurse: def descend: ., (.[]? | descend); descend;
def recurse(children): def descend: ., (children | descend); descend;
def recurse(children; condition):
  def descend: ., (children | if condition then descend else empty end); descend;

def limit($count; items):
  if $count == 0 then empty
  elif $count < 0 then error("limit doesn't support negative count")
  else label $enough | foreach items as $item ($count; . - 1; $item, (select(. <= 0) | break $enough))
  end;
def skip($count; items):
  if $count == 0 then items
  elif $count < 0 then error("skip doesn't support negative count")
  else foreach items as $item ($count; . - 1; select(. < 0) | $item)
  end;
def last(items): reduce items as $item ([]; [$item])[] as $last | $last;
def nth($index; items):
  if $index < 0 then error("nth doesn't support negative indices") else first(skip($index; items)) end;
def isempty(items): first((items | false), true);
def any(items; condition): first((items | select(condition) | true), false);
def all(items; condition): first((items | select(condition | not) | false), true);
def add(items): reduce items as $item (null; . + $item);

# Arrays and objects

def first: .[0];
def last: .[-1];
def nth($index): .[$index];
def any: any(.[]; .);
def all: all(.[]; .);
def any(condition): any(.[]; condition);
def all(condition): all(.[]; condition);
def add: add(.[]);
def map(change): [.[] | change];
def map_values(change): .[] |= change;
def with_entries(change): to_entries | map(change) | from_entries;
def in(container): . as $key | container | has($key);
def inside(container): . as $part | container | contains($part);
def index($wanted): indices($wanted)[0];
def rindex($wanted): indices($wanted)[-1:][0];
def sort_by(key): _sort_by(map([key]));
def group_by(key): _group_by(map([key]));
def unique_by(key): group_by(key) | map(first);
def min_by(key): _min_by(map([key]));
def max_by(key): _max_by(map([key]));
def flatten: [_flattened(-1)];
def flatten($depth): if $depth < 0 then error("flatten depth must not be negative") else [_flattened($depth)] end;
def _flattened($depth): .[] | if type == "array" and $depth != 0 then _flattened($depth - 1) end;
def transpose: [range(map(length) | max // 0) as $column | map(.[$column])];
def combinations:
  if length == 0 then [] else .[0][] as $first | [$first] + (.[1:] | combinations) end;
def combinations(count): [range(count) as $_ | .] | combinations;
def walk(change):
  def visit: if type == "array" then map(visit) elif type == "object" then map_values(visit) end | change;
  visit;

def IN(candidates): any(candidates == .; .);
def IN(items; candidates): any(items == candidates; .);
def INDEX(key): INDEX(.[]; key);
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def JOIN($index; key): [JOIN($index; .[]; key)];
def JOIN($index; rows; key): rows | [., $index[key]];
def JOIN($index; rows; key; combine): JOIN($index; rows; key) | combine;

# Paths and streams

def pick(places): . as $whole | reduce path(places) as $path (null; setpath($path; $whole | getpath($path)));
def paths: path(.[]? | recurse);
def paths(condition): path(recurse | select(condition)) | select(. != []);
def tostream: _events([]);
def _events($path):
  if _is_iterable and length > 0 then
    keys_unsorted as $keys | ($keys[] as $key | .[$key] | _events($path + [$key])), [$path + $keys[-1:]]
  else [$path, .]
  end;
def fromstream(events):
  foreach events as $event ({};
    if .is_whole then {} end
    | if ($event | length) == 2 then .is_whole = ($event[0] | length == 0) | setpath(["x"] + $event[0]; $event[1])
      else .is_whole = ($event[0] | length == 1)
      end;
    select(.is_whole).x);
def truncate_stream(events):
  . as $depth | null | events | select((.[0] | length) > $depth) | .[0] |= .[$depth:];

# Strings and times

def trimstr($ends): ltrimstr($ends) | rtrimstr($ends);
def match(pattern): _matches(pattern)[];
def match(pattern; flags): _matches(pattern; flags)[];
def capture(pattern): _captures(pattern)[];
def capture(pattern; flags): _captures(pattern; flags)[];
def scan(pattern): scan(pattern; null);
def scan($pattern; $flags):
  match($pattern; "g" + $flags) | if .captures == [] then .string else .captures | map(.string) end;
def split($pattern; $flags): _cut($pattern; $flags + "g")[0];
def splits(pattern): splits(pattern; null);
def splits(pattern; flags): split(pattern; flags)[];
def sub(pattern; replacement): sub(pattern; replacement; "");
def sub($pattern; replacement; $flags):
  (_cut($pattern; $flags) as [$gaps, $groups] | $groups | map([replacement]) | _splice($gaps)[]) // .;
def gsub(pattern; replacement): sub(pattern; replacement; "g");
def gsub($pattern; replacement; flags): sub($pattern; replacement; flags + "g");

def todateiso8601: todate;
def fromdateiso8601: fromdate;
