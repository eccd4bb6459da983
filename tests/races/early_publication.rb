# An object is shared before it is complete.
# switches: 1
FIXED = ARGV.include?("fixed")

def defaults = { retries: 3 }

shared = nil
loader = Thread.new do
  settings = {}
  shared = settings unless FIXED
  settings.update(defaults)
  shared = settings
end
reader = Thread.new { shared&.fetch(:retries) }
[loader, reader].each(&:join)
