<?xml version="1.0" encoding="UTF-8"?>
<testResults version="1.2">
<sample t="8000" ts="1772366401250" lb="journey" rm="Number of samples in transaction : 1">
  <httpSample t="1500" ts="1772366401250" lb="home &amp; away" rm="OK">
    <httpSample t="9" ts="1772366401250" lb="home-0"/>
  </httpSample>
</sample>
</testResults>
