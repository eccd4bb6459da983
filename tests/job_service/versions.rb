require_relative "../ruby/check"
require_relative "fixtures/service"
require "open3"
require "sqlite3"

UNVERSIONED = "#{__dir__}/fixtures/unversioned".freeze

def run_sql(environment, sql)
  url = environment["DATABASE_URL"]
  url ? PG.connect(url) { it.exec(sql) } : SQLite3::Database.open(environment["JOBS_FILE"]) { it.execute_batch(sql) }
end

def with_service(environment)
  service = Service.new(environment)
  yield service
ensure
  service&.stop(:KILL)
end

check "a database from before there were versions opens whole, and its unfinished jobs run" do
  Service.with_database do |environment|
    if environment["DATABASE_URL"]
      run_sql(environment, File.read("#{UNVERSIONED}.sql"))
    else
      File.binwrite(environment["JOBS_FILE"], File.binread("#{UNVERSIONED}.db"))
    end
    # The leases were taken by another machine's clock.
    run_sql(environment, "UPDATE jobs SET due_at = 0 WHERE due_at IS NOT NULL")
    *ended, running, queued = JSON.parse(File.read("#{UNVERSIONED}.json"))
    with_service(environment) do |service|
      assert_equal ended, ended.map { service.job(it["id"]) }
      assert_equal running.merge("state" => "succeeded", "attempts" => 2).except("result"), service.await(5, "succeeded").except("result")
      assert_equal queued.merge("state" => "succeeded", "attempts" => 1, "result" => 168), service.await(6, "succeeded")
      run_sql(environment, "DELETE FROM jobs WHERE id = 6")
      assert_equal 7, service.submit("wait", 0)
    end
  end
end

check "the id of a deleted job is not used again, and a newer database is refused" do
  Service.with_database do |environment|
    with_service(environment) { |service| assert_equal [1, 2], Array.new(2) { service.submit("wait", 0) } }
    run_sql(environment, "DELETE FROM jobs")
    with_service(environment) { |service| assert_equal 3, service.submit("wait", 0) }

    run_sql(environment, "INSERT INTO jobs_versions VALUES (99)")
    _, errors, status = Open3.capture3(environment.merge("PORT" => "0"), RbConfig.ruby, Service::MAIN)
    assert_equal [1, "job service: the database is of version 99"], [status.exitstatus, errors[/[^,]*/]]
  end
end
