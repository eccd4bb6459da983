# Summarises a web server's access log (Common or Combined Log Format) in three stages, each in its own
# heap: read, parse, total. A scope ties them together: if one fails, the others are cancelled, and the
# failure is raised here once all have ended.
#
#   rutile examples/pipeline.rb access.log
BATCH_LINES = 500
REQUEST = /"[A-Z]+ (?<path>[^ ?"]+)[^"]*" (?<status>\d{3}) (?<bytes>\d+|-)/

def read(token, path, batches)
  File.foreach(path, mode: "rb").each_slice(BATCH_LINES) { |lines| token.send(batches, lines) }
  batches.close
  nil
end

# A line that is no request becomes nil, so that it is counted rather than lost.
def parse(token, batches, requests)
  while (lines = token.receive(batches))
    matches = lines.map { |line| REQUEST.match(line) }
    token.send(requests, matches.map { |match| match && [match[:path], match[:status], match[:bytes].to_i] })
  end
  requests.close
  nil
end

def total(token, requests)
  totals = { statuses: Hash.new(0), bytes: Hash.new(0), unread: 0 }
  while (batch = token.receive(requests))
    batch.each do |path, status, bytes|
      next totals[:unread] += 1 unless path

      totals[:statuses][status] += 1
      totals[:bytes][path] += bytes
    end
  end
  totals
end

abort "usage: rutile #{$PROGRAM_NAME} LOG" unless ARGV.size == 1
begin
  totals = Cancellation.scope do |scope|
    batches, requests = Channel.new(4), Channel.new(4)
    scope.spawn(method(:read), ARGV[0], batches)
    scope.spawn(method(:parse), batches, requests)
    scope.spawn(method(:total), requests)
  end.value
rescue SystemCallError => error
  abort "#{$PROGRAM_NAME}: #{error.message}"
end

totals[:statuses].sort.each { |status, count| puts "status #{status}: #{count}" }
totals[:bytes].min_by(5) { |path, bytes| [-bytes, path] }.each { |path, bytes| puts "#{bytes} bytes: #{path}" }
puts "#{totals[:unread]} line(s) were not requests" if totals[:unread] > 0
