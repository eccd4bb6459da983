require_relative "../check"
require "timeout"

check "a wait for urgent data that cannot come can be interrupted" do
  ended_pipe = IO.pipe.tap { |_, writer| writer.close }.first
  [File.open(__FILE__), File.open(File::NULL), ended_pipe].each do |io|
    assert_raises(Timeout::Error) { Timeout.timeout(0.02) { IO.select(nil, nil, [io]) } }
    io.close
  end
  File.open(__FILE__) do |file|
    assert_raises(Timeout::Error) { Timeout.timeout(0.02) { file.wait_priority } }
    assert_equal nil, file.wait_priority(0.01)
    assert_equal [[file], [], []], IO.select([file], nil, [file])
  end
end
