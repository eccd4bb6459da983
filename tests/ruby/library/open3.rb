require_relative "../check"
require "open3"

BOTH = "cat; echo err >&2".freeze

def converse(stdin, *outputs)
  stdin.puts "in"
  stdin.close
  outputs.map(&:read)
end

check("popen3") { assert_equal %W[in\n err\n], Open3.popen3(BOTH) { |*streams, _| converse(*streams) } }
check("popen2") { assert_equal %W[in\n], Open3.popen2("cat") { |*streams, _| converse(*streams) } }
check("popen2e") { assert_equal %W[in\nerr\n], Open3.popen2e(BOTH) { |*streams, _| converse(*streams) } }
check("capture2") { assert_equal "\xFF".b, Open3.capture2("cat", stdin_data: "\xFF", binmode: true).first }
check("capture2e") { assert_equal "in err\n", Open3.capture2e(BOTH, stdin_data: "in ").first }
check("pipeline") { assert_equal [0, 2], Open3.pipeline("true", ["sh", "-c", "exit 2"]).map(&:exitstatus) }
check("pipeline_r") { assert_equal "A\n", Open3.pipeline_r("echo a", "tr a A") { |output, _| output.read } }
check("pipeline_rw") do
  assert_equal %W[NI\n], Open3.pipeline_rw("tr in ni", "tr a-z A-Z") { |*streams, _| converse(*streams) }
end
check("pipeline_start") { assert_equal [true, false], Open3.pipeline_start("true", "false").map { it.value.success? } }

check "capture3 handles more than a pipe holds, and input that is not read" do
  output, errors, status = Open3.capture3(BOTH, stdin_data: "x" * 300_000)
  assert_equal [300_000, "err\n", true], [output.size, errors, status.success?]
  assert Open3.capture3("true", stdin_data: "x" * 300_000).last.success?
end

check "pipeline_w" do
  IO.pipe do |reader, writer|
    Open3.pipeline_w("cat", "tr a-z A-Z", out: writer) { |stdin, _| stdin.puts "in" }
    assert_equal "IN\n", reader.gets
  end
end
