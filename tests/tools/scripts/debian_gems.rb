# Gems that .ci/install-libraries installs.
require_relative "../support"

ENV["GEM_PATH"] = "/usr/share/rubygems-integration/all:"

def with_gem(name, what, &)
  Dir.glob("/usr/share/rubygems-integration/all/gems/#{name}-[0-9]*").empty? ? puts("SKIPPED #{what}, which needs Debian's #{name}") : check(what, &)
end

with_gem "rspec", "RSpec shows all the lines of a failure" do
  write("sum_spec.rb", "RSpec.describe('a sum') do\n  it do\n    expect(1 +\n           1).to eq(3)\n  end\nend\n")
  assert_includes refusal("ruby", "-rrspec/autorun", "sum_spec.rb"), "expect(1 +\n", " 1).to eq(3)\n", "1 example, 1 failure"
end
