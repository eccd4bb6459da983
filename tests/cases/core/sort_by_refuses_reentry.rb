# Re-entering a finished sort_by through a continuation raises instead of looping.
$VERBOSE = nil
require "continuation"
saved, rounds = nil, 0
begin
  [2, 1].each_entry.sort_by { |n| callcc { |k| saved ||= k }; n }
  rounds += 1
  saved.call if rounds < 1000
  puts "looped"
rescue RuntimeError
  puts "refused"
end
